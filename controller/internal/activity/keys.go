package activity

import (
	"context"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// Keys holds a run's environment, and with it the providers' keys. It is never
// stored, so after a restart the run waits for a command that brings them again.
type Keys struct {
	// Patient makes a job wait for a key that is missing, and not fail.
	Patient bool
	// Changed is fired when a key arrives, or a job starts or stops waiting.
	Changed *Signal

	mu  sync.Mutex
	env config.Env
	// awaited has an entry for each job that waits.
	awaited []jobs.Endpoint
}

// Env is the environment of the command that started or took up the run.
func (k *Keys) Env() config.Env {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.env
}

// Add adds variables, which replace any of the same name.
func (k *Keys) Add(env config.Env) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.env = slices.Concat(k.env, env)
	k.Changed.Fire()
}

// Awaited lists each variable that a job is waiting for, as a KeyEnv with the address that it is for. A secret has none.
func (k *Keys) Awaited() []jobs.Endpoint {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.awaited)
}

// For returns the run's environment, once that has all that a call to an address takes: the
// named keys, and the login of the proxy on the way. Secrets have no address.
func (k *Keys) For(ctx context.Context, address string, names ...string) (config.Env, error) {
	if proxy := k.Env().Route().Proxy(address); proxy != "" {
		names = append(slices.Clip(names), proxy)
	}
	for _, name := range names {
		if err := k.need(ctx, jobs.Endpoint{BaseURL: address, KeyEnv: name}); err != nil {
			return nil, err
		}
	}
	return k.Env(), nil
}

// need returns once the run has a service's KeyEnv.
func (k *Keys) need(ctx context.Context, service jobs.Endpoint) error {
	if !k.Env().Lacks(service.KeyEnv) {
		return nil
	}
	if !k.Patient {
		return jobs.Errorf(jobs.CodeAuth, "%s is not set: export it, and resume the run", service.KeyEnv)
	}
	defer k.await(service)()
	for {
		changed := k.Changed.Next()
		if !k.Env().Lacks(service.KeyEnv) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (k *Keys) await(service jobs.Endpoint) (done func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.awaited = append(k.awaited, service)
	k.Changed.Fire()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		i := slices.Index(k.awaited, service)
		k.awaited = slices.Delete(k.awaited, i, i+1)
		k.Changed.Fire()
	}
}
