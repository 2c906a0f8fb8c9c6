package present

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

func TestAFanOutsResultIsLabelled(t *testing.T) {
	item := func(index int, value, summary string, verdict api.Verification) api.Job {
		return api.Job{
			Role: api.Work, Phase: "main", Step: "train", Label: "train: " + value, CallPath: fmt.Sprintf("main/train#1[%d]", index),
			Model: "shell/sh", Status: jobs.Completed, Summary: summary, Verification: verdict,
		}
	}
	for _, test := range []struct {
		result, want string
		jobs         []api.Job
	}{
		{"loss 3\n\nloss 1\n", "0.1    loss 3\n0.001  loss 1\n", []api.Job{
			item(10, "0.001", "nan\n", api.NotPassed), item(2, "0.1", "loss 3\n", api.Passed),
			item(3, "0.01", "nan\n", api.NotPassed), item(10, "0.001", "loss 1\n", api.Passed),
		}},
		{"a\nb\n\n", "x\n  a\n  b\n\ny\n  no output\n", []api.Job{item(0, "x", "a\nb\n", ""), item(1, "y", "", "")}},
		{"something else", "something else\n", []api.Job{item(0, "x", "a", ""), item(1, "y", "b", "")}},
	} {
		run := api.Run{Source: api.Source{Kind: spec.KindTOML}, Steps: []api.Step{{Phase: "main", Name: "train"}}, Jobs: test.jobs}
		run.Result, _ = json.Marshal(test.result)
		if got := (Style{}).Result(run); got != test.want {
			t.Errorf("%q is shown as %q, want %q", test.result, got, test.want)
		}
	}
}

func TestInputsTakeAColumnOrALine(t *testing.T) {
	rows, abouts := Table{{"RUN", "NAME"}, {"wf_1", "fix"}, {"wf_2", "survey"}}, []string{"task=\x1b[2Jfaster", ""}
	for width, want := range map[int]string{
		0:  "RUN   NAME    INPUTS\nwf_1  fix     task=faster\nwf_2  survey\n",
		20: "RUN   NAME\nwf_1  fix\n  task=faster\nwf_2  survey\n",
	} {
		if got := (Style{Width: width}).WithInputs(rows, abouts); got != want {
			t.Errorf("at width %d: %q", width, got)
		}
	}
}

func TestARejectionGetsNoTick(t *testing.T) {
	for want, job := range map[string]api.Job{
		"✓ completed":         {Role: api.Verifier, Status: jobs.Completed, Verification: api.Passed},
		"✗ rejected the work": {Role: api.Verifier, Status: jobs.Completed, Verification: api.NotPassed},
		"✗ rejected":          {Role: api.Work, Status: jobs.Completed, Verification: api.NotPassed},
		"✗ check failed":      {Role: api.Verifier, Model: "shell/sh", Status: jobs.Completed, Verification: api.NotPassed},
		"! paused":            {Role: api.Work, Status: jobs.Failed, Paused: true},
		"✗ failed":            {Role: api.Work, Status: jobs.Failed, Verification: api.NotPassed},
	} {
		if glyph, word := (Style{}).JobState(job); glyph+" "+word != want {
			t.Errorf("got %s %s, want %s", glyph, word, want)
		}
	}
}

func TestShowTellsOfARejectionOnce(t *testing.T) {
	const reason = "the check exited with 1\nno"
	steps := Style{}.Steps([]api.Step{{Status: jobs.Failed, Reason: reason, Error: "attempt 1 did not pass: " + reason}})
	if strings.Count(steps, "exit 1: no") != 1 {
		t.Errorf("the step's row is %q", steps)
	}
	work := api.Job{ID: "job_1", Label: "fix", Role: api.Work, Status: jobs.Completed, Verification: api.NotPassed}
	if row := (Style{}).JobTree([]api.Job{work}, time.Time{}); Line(row) != "✗ fix job_1 rejected" {
		t.Errorf("the job's row is %q", row)
	}
}
