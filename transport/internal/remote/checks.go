package remote

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

// Checks reports on the login shell and on SFTP, once a script has run.
func (c *Conn) Checks(ctx context.Context) []jobs.Check {
	shell := jobs.Check{Name: "login shell", Level: jobs.LevelOK, Detail: "runs commands"}
	if c.replaced.Load() {
		shell.Level, shell.Detail = jobs.LevelWarn, "its rc files start another shell, which makes connecting slower"
		shell.Advice = "start that shell only in interactive sessions"
	}
	files := jobs.Check{Name: "sftp", Level: jobs.LevelOK, Detail: "works"}
	if c.SFTP(ctx) == nil {
		files.Detail = "not available, so uploads and workflow lookup go through the shell and the agent"
	}
	return []jobs.Check{shell, files}
}
