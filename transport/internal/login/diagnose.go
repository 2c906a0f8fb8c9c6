package login

import (
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Diagnose logs in afresh and reports on each stage. A failure is its last check.
func (d *Dialer) Diagnose(ctx context.Context, ep Endpoint, auth Auth) []jobs.Check {
	var checks []jobs.Check
	s, err := d.resolve(ctx, ep, auth)
	if err == nil {
		var conn *Conn
		conn, err = d.login(ctx, ep, auth, s, route{})
		if err == nil {
			defer conn.Close()
			return conn.Checks()
		}
		checks = s.checks()
	}
	failed := jobs.Check{Name: "login", Level: jobs.LevelFail, Detail: err.Error()}
	if at := strings.LastIndex(failed.Detail, "; "); at >= 0 {
		failed.Detail, failed.Advice = failed.Detail[:at], failed.Detail[at+2:]
	}
	return append(checks, failed)
}

// Checks reports on a login that worked, and costs no round trip.
func (c *Conn) Checks() []jobs.Check {
	again := jobs.Check{Name: "reconnect", Level: jobs.LevelWarn}
	switch c.reentry {
	case unattended:
		again.Level, again.Detail = jobs.LevelOK, "needs nobody"
	case remembered:
		again.Detail = "needs nobody until the controller exits and forgets what you typed"
		again.Advice = "use a key in ssh-agent"
	case borrowed:
		again.Detail = "needs your ControlMaster, which ends when the link drops"
		again.Advice = "after a drop, run `" + c.settings.given.sshCommand() + "` again"
	case attended:
		again.Detail = "needs a person every time"
		again.Advice = "keep a terminal attached to long runs, or use a key in ssh-agent"
	}
	return slices.Concat(c.settings.checks(), []jobs.Check{
		{Name: "host key", Level: jobs.LevelOK, Detail: c.Fingerprint + ", " + c.trust},
		{Name: "login", Level: jobs.LevelOK, Detail: printable(c.Method)},
		again,
	})
}

func (s *settings) checks() []jobs.Check {
	address := jobs.Check{Name: "address", Level: jobs.LevelOK, Detail: printable(s.alias + " is " + s.address())}
	if s.program == "" && exists(s.path("~/.ssh/config")) {
		address.Level, address.Advice = jobs.LevelWarn, "install OpenSSH's client; without it ~/.ssh/config is not read"
	}
	path := jobs.Check{Name: "route", Level: jobs.LevelOK, Detail: "direct"}
	if jumps := s.get("proxyjump"); jumps != "" {
		path.Detail = printable("ProxyJump " + jumps)
	} else if words := strings.Fields(s.get("proxycommand")); len(words) > 0 {
		path.Detail = printable("ProxyCommand " + words[0]) // its arguments may hold a token
	}
	return []jobs.Check{address, path}
}
