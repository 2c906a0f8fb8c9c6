package driver_test

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func TestOnlyASandboxFreesASessionsCommands(t *testing.T) {
	for noSandbox, want := range map[bool]string{false: "needs no approval", true: "every command counts as an edit"} {
		job := drivertest.New(t, nil)
		job.NoSandbox, job.Job.Workspace.Mode, job.Job.Permissions.Write = noSandbox, jobs.ModeCheckout, jobs.Ask
		if briefing := driver.Briefing(job); !strings.Contains(briefing, want) {
			t.Errorf("%q is missing from:\n%s", want, briefing)
		}
	}
}
