package activity

import (
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// withVariables puts the run's variables beneath a call's own, and makes its result depend on them all.
func (c Call) withVariables(run config.Env) Call {
	own := config.Env(c.Spec.Env.Given)
	all := append(run.Without(own.Names()), own...)
	if len(all) > 0 {
		slices.Sort(all)
		c.Spec.Env.Given = all
		c.Salt += "\x00env " + strings.Join(all, "\x00")
	}
	return c
}

// spawnEnv is the environment that a job is sent with. asked is that of its stored task.
// After a restart it waits for the run's secrets, and fails only if ctx ends first.
func (k *Keys) spawnEnv(ctx context.Context, m *manifest.Manifest, asked jobs.Env) (jobs.Env, error) {
	var secrets []string
	for _, name := range m.SecretNames() {
		value, err := k.get(ctx, jobs.Endpoint{KeyEnv: name})
		if err != nil {
			return jobs.Env{}, err
		}
		secrets = append(secrets, name+"="+value)
	}
	env := m.Settings.JobEnv(m.Place.Computer.Name, m.Place.Computer.IsLocal(), k.Env(), m.SecretNames()...)
	env.Set, env.Files = append(env.Set, asked.Set...), asked.Files
	env.Given, env.Secrets = asked.Given, secrets
	return env, nil
}
