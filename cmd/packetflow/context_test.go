package main

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const sixtyFiles = "Write sixty files, and leave README.md alone."

// scribe writes 60 files of 15 kB, and has a window of 32,000 tokens. It knows
// how far it is only from what it is sent.
type scribe struct {
	// stalls has it leave the first request after a summary waiting, and stalled says that it has.
	stalls  bool
	stalled atomic.Bool

	mu               sync.Mutex
	turns, summaries int
	forgotten        bool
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
	case s.stalls && s.summaries == 1 && !s.stalled.Load():
		s.stalled.Store(true)
		return model.Reply{Stall: true}
	}
	s.turns++
	s.forgotten = s.forgotten || r.Prompt != sixtyFiles || s.summaries > 0 && !strings.Contains(string(r.Body), "one file a turn")
	for i := range 60 {
		if path := fmt.Sprintf("f%02d.txt", i); !strings.Contains(string(r.Body), path) {
			write := model.Tool("write_file", toolArgs{"path": path, "content": strings.Repeat("x", 15_000)})
			return model.Reply{Thinking: "hm", Calls: []model.Call{write}}
		}
	}
	return model.Reply{Text: "All sixty are written."}
}

func TestAJobOutlastsItsContext(t *testing.T) {
	t.Parallel()
	scribes := map[string]*scribe{"scripted": {stalls: true}, "box": {}}
	box := model.Start(scribes["box"].reply)
	defer box.Close()
	// The controller is told of the window. The computer learns it from a refusal.
	config := "context_window = 32000\n[limits]\nmax_turns = 61\n" +
		fmt.Sprintf("[providers.box]\napi = \"openai-responses\"\nbase_url = %q\nfrom = \"computer\"\n", box.URL)
	w := world.New(t, world.Options{NoBox: true, Script: scribes["scripted"].reply, Config: config})
	workflow(w, "sixty", "allow_write = true\nprompt = \""+sixtyFiles+"\"")

	for provider, s := range scribes {
		id := world.JSON[api.Run](w, "workflows", "run", "sixty", "--detach", "--model", provider+"/model").ID
		if s.stalls {
			rig.Eventually(t, "a request to be left waiting", s.stalled.Load)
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

// tireless works until it is asked for a report. Asked to "write", it is cut off in a call and then in its answer.
func tireless(r model.Request) model.Reply {
	switch last := r.Messages[len(r.Messages)-1].Text; {
	case strings.Contains(last, "Write a short report"):
		return model.Reply{Text: "Half of it is done."}
	case r.Prompt == "sleep":
		return callsShell("sleep 600")
	case r.Prompt == "write":
		return []model.Reply{
			{Calls: []model.Call{{Name: "write_file", Arguments: `{"path":"half.txt","content":"a`}}, CutOff: true},
			{Text: "The first half, ", CutOff: true},
			{Text: "and the second."},
		}[r.Turn]
	}
	return callsTool("list_dir", toolArgs{"offset": r.Turn})
}

func TestAJobAtItsLimits(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: tireless, Config: "[limits]\nmax_turns = 4\n"})
	workflow(w, "cut", "prompt = \"write\"\nallow_write = true")
	run := world.JSON[api.Run](w, "workflows", "run", "cut")
	if job := run.Jobs[0]; run.Status != api.Completed || job.Summary != "The first half, and the second." || job.DiffStat != "" {
		t.Errorf("%+v", job)
	}

	expectReport := func(run api.Run, why string) {
		t.Helper()
		job := run.Jobs[0]
		if job.Status != jobs.Failed || job.Summary != "Half of it is done." || !strings.Contains(string(run.Error), why) {
			t.Errorf("%s: %s\n%+v", run.Workflow, run.Error, job)
		}
	}
	workflow(w, "config", `prompt = "look"`)
	workflow(w, "step", "prompt = \"look\"\nmax_turns = 2")
	saveScript(w, "script", `return await agent("look", { maxTurns: 3 })`)
	for name, want := range map[string]string{
		"config": "limit of 4 turns; narrow the task, or raise max_turns under [limits] in config.toml",
		"step":   "limit of 2 turns; narrow the task, or raise the step's max_turns",
		"script": "limit of 3 turns; narrow the task, or raise maxTurns in the script's agent() call\n\nIts last words: Half of it",
	} {
		expectReport(world.JSON[api.Run](w, "workflows", "run", name), want)
	}
	limit := withShortestLimit(t, func(limit string) bool {
		workflow(w, "time", fmt.Sprintf("prompt = 'sleep'\ntimeout = %q", limit))
		run = world.JSON[api.Run](w, "workflows", "run", "time")
		return run.Jobs[0].Tools["shell"] > 0
	})
	expectReport(run, "time limit of "+limit)
	expect(t, pipeTo(w, "look\n"), 1, "Half of it is done.", "max_turns under [limits]")
}

// wordy answers each message with 9 kB, and sums up by naming its focus.
func wordy(r model.Request) model.Reply {
	last := r.Messages[len(r.Messages)-1].Text
	if !r.WantsSummary() {
		return model.Reply{Text: strings.Repeat("lorem ipsum ", 750) + "\n\nDone with " + last + "."}
	}
	_, focus, _ := strings.Cut(last, "what matters most: ")
	if focus == "nothing" {
		return model.Reply{}
	}
	return model.Reply{Text: "NOTES on " + cmp.Or(focus, "all")}
}

func TestAConversationOutlastsItsContext(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: wordy, Config: "context_window = 16000\n"})
	heard := func(wants ...string) {
		t.Helper()
		for _, want := range wants {
			if want, absent := strings.CutPrefix(want, "not:"); strings.Contains(lastHeard(w.Model), want) == absent {
				t.Errorf("%q should be there: %t\n%s", want, !absent, strings.ReplaceAll(lastHeard(w.Model), "lorem ipsum ", ""))
			}
		}
	}
	expect(t, pipeTo(w, "/compact\n"), 2, "nothing to summarise yet")
	expect(t, pipeTo(w, "one\ntwo\nthree\nfour\nfive\n"), 0, "has been summarised", "Done with five.")
	heard("user: one\nuser: two\n", "NOTES on all", "not:Done with one.")

	expect(t, pipeTo(w, "/compact nothing\nsix\n", "--resume", "last"), 1, "the conversation is as it was")
	heard("NOTES on all", "Done with five.", "not:/compact")

	s := openSession(t, w, "--resume", "last")
	s.enter("/compact the user's -v flag", "in place of the earlier messages", "NOTES on the user's -v flag", "not:esc interrupt")
	s.enter("seven", "Done with seven.", "not:esc interrupt")
	heard("user: one\n", "user: six\n", "NOTES on the user's -v flag", "not:NOTES on all", "not:lorem")
	expect(t, pipeTo(w, "/compact --json tests\n", "--resume", "last"), 0, `"answer": "NOTES on tests"`)
}

func TestClaudeCodeSummarisesItsConversation(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, func(r model.Request) model.Reply {
		switch said := r.Messages[len(r.Messages)-1].Text; {
		case strings.Contains(said, "What matters most to me: tests"):
			return model.Reply{Text: "ASKED NOTES"}
		case strings.Contains(said, "Summarise our conversation"):
			return model.Reply{Text: "FIRST NOTES"}
		case strings.Contains(said, "NOTES"):
			return model.Reply{Text: "Briefly."}
		}
		return model.Reply{Text: strings.Repeat("lorem ipsum ", 17_000)}
	})
	k := talkOn(t, w, "")
	k.say("the task", "lorem")
	k.say("and then", "Briefly.")
	heard := lastHeard(server)
	if !strings.Contains(heard, "the task") || !strings.Contains(heard, "FIRST NOTES") || strings.Contains(heard, "lorem") {
		t.Errorf("the model heard:\n%.3000s", heard)
	}
	if turn := k.follow(k.begin(api.Say{Text: "tests", Compact: true}), nil); turn.Answer != "ASKED NOTES" {
		t.Errorf("%+v", turn)
	}
}
