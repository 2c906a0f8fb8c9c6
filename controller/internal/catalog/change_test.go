package catalog

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// fannedOut is a run in which the item a passes at its second attempt, b fails, and a long one passes.
func fannedOut() *snapshot.State {
	run := &snapshot.State{Run: store.Run{Summary: store.Summary{ID: "wf_1", Status: api.Completed}}}
	run.Manifest.Title = "edit"
	add := func(id, item, path string, attempt int, verdict api.Verification) {
		run.Jobs = append(run.Jobs, store.Job{
			ID: "job_" + id, Role: api.Work, Mode: jobs.ModeWorktree, Status: jobs.Completed, Attempt: attempt, Verification: verdict,
			Position: store.Position{Label: "edit: " + item, Step: "edit", CallPath: path},
			Result:   &jobs.Result{Summary: "Done\x1b.", Change: &jobs.Change{Base: "base", Commit: id}},
		})
	}
	add("b1", "a", "edit#1[0]", 1, api.NotPassed)
	add("x2", "b", "edit#1[1]", 1, api.NotPassed)
	add("x3", "a very long…", "edit#1[2]", 1, api.Passed)
	add("x4", "a", "edit#2[0]", 2, api.Passed)
	return run
}

func TestASelectionNamesJobs(t *testing.T) {
	delivered := fannedOut()
	delivered.Status, delivered.Delivered = api.Failed, &store.Delivery{Jobs: []string{"job_x3", "job_x4"}}
	paused := fannedOut()
	paused.Status, paused.Steps = api.Paused, []store.Step{{Items: store.Items{Total: 9, Passed: 2, Failed: 1}}}
	named := func(names ...string) api.Selection { return api.Selection{Jobs: names} }
	for _, test := range []struct {
		run       *snapshot.State
		selection api.Selection
		jobs      string
		want      api.Change
	}{
		{fannedOut(), named("a", "edit: a", "x4"), "job_x4",
			api.Change{Job: "job_x4", Verification: api.Passed, Base: "base", Commit: "x4"}},
		{fannedOut(), named("a very long value", "b"), "job_x3 job_x2", api.Change{Merged: 2, Verification: api.NotPassed}},
		{fannedOut(), api.Selection{AllPassed: true}, "job_x4 job_x3",
			api.Change{Merged: 2, Verification: api.Unverified, Lacks: "edit: b"}},
		{paused, api.Selection{AllPassed: true}, "job_x4 job_x3",
			api.Change{Merged: 2, Verification: api.Unverified, Lacks: "edit: b", Incomplete: true}},
		{delivered, named(), "job_x3 job_x4", api.Change{Merged: 2, Verification: api.Unverified, Lacks: "edit: b", Incomplete: true}},
	} {
		change, err := ChangeOf(test.run, test.selection)
		var ids []string
		for _, job := range change.Jobs {
			ids = append(ids, job.ID)
		}
		test.want.Run = "wf_1"
		if err != nil || strings.Join(ids, " ") != test.jobs || change.View != test.want {
			t.Errorf("%+v gives %v, %+v, %v", test.selection, ids, change.View, err)
		}
	}
}

func TestACommitsMessageTellsTheTaskAndItsChecks(t *testing.T) {
	const rest = "\n\nDone.\n\nMade by the workflow edit. It passed its verification.\n\nPacketflow-Run: wf_1"
	words := strings.Repeat("word ", 13) + "word"
	for task, want := range map[string]string{
		"":                    "edit: change a.go" + rest,
		"Accept a BOM\r\n":    "Accept a BOM" + rest,
		"Do this\n\nand that": "Do this\n\nand that" + rest,
		words + " and so on":  words + "...\n\n" + words + "\nand so on" + rest,
	} {
		run := fannedOut()
		run.Manifest.Inputs = map[string]string{"task": task}
		change, err := ChangeOf(run, api.Selection{Jobs: []string{"a"}})
		if got := change.Message([]string{"a.go"}); err != nil || got != want {
			t.Errorf("for %q the message is:\n%s\n%v", task, got, err)
		}
	}
}

func TestAttemptsToChooseFromAreToldApart(t *testing.T) {
	run := fannedOut()
	run.Jobs[0].Result.Change.Stat = " a.go | 2 ++\n 1 file changed, 2 insertions(+)\n"
	want := "\n  job_b1  edit: a (attempt 1, completed, check failed): 1 file changed, 2 insertions(+)" +
		"\n  job_x4  edit: a (attempt 2, completed, check passed): no change"
	if got := listJobs([]store.Job{run.Jobs[0], run.Jobs[3]}); got != want {
		t.Errorf("got %s", got)
	}
}
