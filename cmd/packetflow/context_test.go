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

const sixtyFiles = "Write sixty files, and leave README.md alone."

// scribe writes 60 files of 15 kB, and has a window of 32,000 tokens. It knows
// how far it is only from what it is sent.
type scribe struct {
	mu                sync.Mutex
	turns, summaries  int
	stalls, forgotten bool
	// stalled is closed when the first request after a summary is left waiting.
	stalled chan struct{}
}

func (s *scribe) reply(r model.Request) model.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(r.Body) > 4*32_000:
		return model.Reply{Status: 400, Text: "This model's maximum context length is 32000 tokens."}
	case r.WantsSummary():
		s.summaries++
		return model.Reply{Text: "Decided on one file a turn."}
	case s.stalls && s.summaries == 1:
		s.stalls = false
		close(s.stalled)
		return model.Reply{Stall: true}
	}
	s.turns++
	s.forgotten = s.forgotten || r.Prompt != sixtyFiles || s.summaries > 0 && !strings.Contains(string(r.Body), "one file a turn")
	for i := range 60 {
		if path := fmt.Sprintf("f%02d.txt", i); !strings.Contains(string(r.Body), path) {
			return model.Reply{Thinking: "hm", Calls: []model.Call{model.Tool("write_file", toolArgs{"path": path, "content": strings.Repeat("x", 15_000)})}}
		}
	}
	return model.Reply{Text: "All sixty are written."}
}

func TestAJobOutlastsItsContext(t *testing.T) {
	t.Parallel()
	scribes := map[string]*scribe{"scripted": {stalls: true, stalled: make(chan struct{})}, "box": {}}
	box := model.Start(scribes["box"].reply)
	defer box.Close()
	// The controller is told of the window. The computer learns it from a refusal.
	config := "context_window = 32000\n[limits]\nmax_turns = 61\n" +
		fmt.Sprintf("[providers.box]\napi = \"openai-responses\"\nbase_url = %q\nfrom = \"computer\"\n", box.URL)
	w := world.New(t, world.Options{NoBox: true, Script: scribes["scripted"].reply, Config: config})
	workflow(w, "sixty", "allow_write = true\nprompt = \""+sixtyFiles+"\"")

	for provider, s := range scribes {
		id := world.JSON[api.Run](w, "workflows", "run", "sixty", "--detach", "--model", provider+"/model").ID
		if s.stalled != nil {
			<-s.stalled
			crashController(t, w)
		}
		run := world.JSON[api.Run](w, "workflows", "attach", id)
		expectRun(t, run, api.Completed, "work 1 completed", "")
		job := world.JSON[struct{ Events []jobs.Event }](w, "jobs", "logs", run.Jobs[0].ID)
		replies, compactions := 0, 0
		for _, e := range job.Events {
			if e.Message != nil && e.Message.Role == jobs.RoleAssistant {
				replies++
			}
			if e.Compaction != nil {
				compactions++
			}
		}
		s.mu.Lock()
		if s.forgotten || s.turns != 61 || replies != 61 || compactions != s.summaries || compactions < 5 || compactions > 20 {
			t.Errorf("%s: %d replies and %d compactions are stored of %+v", provider, replies, compactions, s)
		}
		if got, want := run.Stats.Tokens.Total, int64(110*(s.turns+s.summaries)); got != want {
			t.Errorf("%s: %d tokens are counted, want %d", provider, got, want)
		}
		s.mu.Unlock()
		expect(t, w.Run("jobs", "logs", run.Jobs[0].ID), 0, "f00.txt", "in place of the earlier messages:\n    Decided on one file a turn.")
		if !strings.Contains(run.Jobs[0].DiffStat, "60 files changed") {
			t.Errorf("%s: the change is %s", provider, run.Jobs[0].DiffStat)
		}
	}
}
