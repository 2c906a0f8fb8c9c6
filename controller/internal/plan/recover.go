package plan

import (
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
)

// Settings completes the manifest of a run that the first release left running,
// which stored none. env is that of the command that takes the run up. With an
// error they are the defaults, which do only for following the jobs that have started.
func (p *Planner) Settings(m *manifest.Manifest, env config.Env) (*config.Config, error) {
	cfg, err := config.Load(p.Sites.Home)
	if err != nil {
		cfg = config.Defaults(p.Sites.Home)
	}
	settings := cfg.For(m.Place.Computer.Name, env.WithBaseURLs(m.BaseURLs))
	settings.Pin(m.Model)
	return settings, err
}

// Borrow is what a run may take from the environment of a later command: all
// but the keys that belong, for that command, to some other address, and
// the variables that are named like its secrets and have other values.
func (p *Planner) Borrow(m *manifest.Manifest, env config.Env) config.Env {
	today, err := config.Load(p.Sites.Home)
	if err != nil {
		today = m.Settings // a file that cannot be read sends no key elsewhere
	}
	return m.Settings.Borrow(env, today.For(m.Place.Computer.Name, env)).Without(m.OtherValues(env))
}
