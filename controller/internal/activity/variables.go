package activity

import (
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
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
// After a restart it waits for the run's secrets and a local job's proxy login, and fails only if ctx ends first.
func (k *Keys) spawnEnv(ctx context.Context, m *manifest.Manifest, asked jobs.Env) (jobs.Env, error) {
	names := m.SecretNames()
	if m.Place.Computer.IsLocal() {
		names = append(names, m.Settings.Shell.Route.Names()...) // the job inherits them
	}
	user, err := k.For(ctx, "", names...)
	if err != nil {
		return jobs.Env{}, err
	}
	return JobEnv(m, user, asked), nil
}

// awaitSecrets keeps a new job from holding up those of other runs, while its own waits for a secret.
// It returns the slot that the job has then.
func (j *job) awaitSecrets(slot *manager.Slot) *manager.Slot {
	keys, m := j.set.options.Keys, j.set.options.Owner.Manifest()
	if !slices.ContainsFunc(m.SecretNames(), func(name string) bool { return keys.Env().Get(name) == "" }) {
		return slot
	}
	return slot.Requeue(func() {
		_, _ = keys.spawnEnv(j.stop, &m, jobs.Env{}) // track meets any error again
	})
}

// JobEnv completes the environment of a stored task from the user's. It leaves out a secret that this lacks.
func JobEnv(m *manifest.Manifest, user config.Env, asked jobs.Env) jobs.Env {
	env := m.Settings.JobEnv(m.Place.Computer.Name, m.Place.Computer.IsLocal(), user, m.SecretNames()...)
	env.Set, env.Files, env.Given = append(env.Set, asked.Set...), asked.Files, asked.Given
	env.ComputerTable = advice.Table(m.Place.Computer.Name)
	for _, name := range m.SecretNames() {
		if value := user.Get(name); value != "" {
			env.Secrets = append(env.Secrets, name+"="+value)
		}
	}
	return env
}
