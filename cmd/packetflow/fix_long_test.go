package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const (
	longParts  = 12
	longRemark = "Keep the API as it is."
)

// plodder is a model with a window of 32,000 tokens, whose quota runs out two turns after
// its first summary. It knows how far it is only from what it is sent, so a job
// that had lost its conversation, or the user's remark, would have it repeat a turn.
// Like Mistral's, it refuses a user's message that follows a tool's result.
type plodder struct {
	mu sync.Mutex
	// paid counts the replies by what they did, and summarised what each summary was asked of.
	paid, summarised map[string]int
	// left counts down the replies once there is a summary.
	left     int
	refilled bool
}

func (p *plodder) reply(r model.Request) model.Reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, m := range r.Messages[1:] {
		if m.Role == jobs.RoleUser && r.Messages[i].Role == jobs.RoleTool {
			return model.Reply{Status: 400, Text: "Unexpected role 'user' after role 'tool'"}
		}
	}
	switch {
	case len(r.Body) > 4*32_000:
		return model.Reply{Status: 400, Text: "This model's maximum context length is 32000 tokens."}
	case p.left == 0 && !p.refilled:
		return model.Reply{Status: 429, Body: `{"error": {"code": "insufficient_quota", "message": "You exceeded your quota."}}`}
	case r.WantsSummary():
		p.summarised[r.Prompt]++
		return model.Reply{Text: "The check said that add is still wrong. The parts come first."}
	case len(p.summarised) > 0:
		p.left--
	}
	did, reply := p.next(string(r.Body))
	p.paid[did]++
	return reply
}

func (p *plodder) next(known string) (did string, _ model.Reply) {
	write := func(path, text string) (string, model.Reply) {
		return path, callsTool("write_file", toolArgs{"path": path, "content": text})
	}
	switch {
	case !strings.Contains(known, "first.txt"):
		return write("first.txt", "from the red attempt\n")
	case !strings.Contains(known, "Feedback on attempt 1"):
		return "first report", model.Reply{Text: "That should do."}
	case !strings.Contains(known, longRemark):
		return "wait", callsShell(awaitGate)
	}
	for i := range longParts {
		if path := fmt.Sprintf("part%02d.txt", i); !strings.Contains(known, path) {
			return write(path, strings.Repeat(fmt.Sprintln(i%10), 5_000))
		}
	}
	if !strings.Contains(known, "return a + b") {
		return "mend", callsShell(mend)
	}
	return "last report", model.Reply{Text: "Mended."}
}

func TestALongFixLosesNoWork(t *testing.T) {
	t.Parallel()
	p := &plodder{paid: map[string]int{}, summarised: map[string]int{}, left: 2}
	w := world.New(t, world.Options{Project: calculator, Script: p.reply, Config: "context_window = 32000\n"})

	started := w.Start(onBox("fix", "task=Mend add.", "check=sh gate.sh")...)
	awaitGatekeeper(t, w)
	w.OK("jobs", "say", world.JSON[api.Run](w, "workflows", "show", "last").Jobs[3].ID, longRemark)
	crashController(t, w)
	openGateThere(w)
	paused := started.Wait()
	expect(t, paused, 1, "attempt 1 did not pass", "fix paused", "quota")
	p.mu.Lock()
	p.refilled = true
	if p.paid["part00.txt"] != 1 || p.paid["mend"] != 0 {
		t.Errorf("the quota was to run out in the middle of the second attempt, and not after %v", p.paid)
	}
	p.mu.Unlock()

	run := world.JSON[api.Run](w, suggested(t, paused.Stderr, "workflows resume")...)
	expectRun(t, run, api.Completed,
		"verifier 1 completed, work 1 completed, verifier 1 completed, work 2 failed, work 2 completed, verifier 2 completed", "")
	if run.Steps[0].Verification != api.Passed || len(run.Warnings) > 0 {
		t.Errorf("the step is %+v, with the warnings %q", run.Steps[0], run.Warnings)
	}

	expect(t, w.Run("workflows", "apply", "last"), 0, fmt.Sprintf("to %d files", longParts+2))
	mentionsAll(t, readFile(t, w.Repo, "first.txt")+readFile(t, w.Repo, "calc.py"), "from the red attempt", "a + b")
	for i := range longParts {
		if got := readFile(t, w.Repo, fmt.Sprintf("part%02d.txt", i)); got != strings.Repeat(fmt.Sprintln(i%10), 5_000) {
			t.Errorf("part %d has %d bytes", i, len(got))
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	replies := 0
	for _, counts := range []map[string]int{p.paid, p.summarised} {
		for what, times := range counts {
			replies += times
			if times != 1 {
				t.Errorf("%.40q was paid for %d times", what, times)
			}
		}
	}
	if len(p.paid) != longParts+5 || run.Stats.Tokens.Total != int64(110*replies) {
		t.Errorf("%d tokens are counted for %d summaries and the turns %v", run.Stats.Tokens.Total, len(p.summarised), p.paid)
	}
}
