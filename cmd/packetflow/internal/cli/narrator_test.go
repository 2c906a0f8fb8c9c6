package cli

import (
	"testing"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func TestNarratorTellsEachThingOnce(t *testing.T) {
	n := narrator{jobLines: true}
	run := api.Run{RunSummary: api.RunSummary{Status: api.Running, WaitingOn: api.OnAllocation}, WaitingDetail: "Resources"}
	hear := func(want string) {
		t.Helper()
		if got := n.news(present.Style{}, run) + n.news(present.Style{}, run); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	hear("! queued: Resources\n")
	run.WaitingDetail = "Priority"
	hear("! queued: Priority\n")

	run.WaitingOn, run.Warnings = "", []string{"the root is an unrelated repository"}
	hear("warning: the root is an unrelated repository\n! going on\n")

	run.Jobs = []api.Job{{ID: "job_1", Label: "verify fix", Role: api.Verifier, Status: jobs.Completed}}
	hear("")
	run.Jobs[0].Verification = api.NotPassed
	hear("✗ verify fix · failed\n")
}
