package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// mender is chatty, but after "mend" it goes through the whole loop in one turn: it
// starts a faulty script, waits, edits the script, resumes, waits and reports.
func mender(r model.Request) model.Reply {
	var results []string
	mending := false
	for _, m := range r.Messages {
		switch m.Role {
		case jobs.RoleTool:
			results = append(results, m.Text)
		case jobs.RoleUser:
			results, mending = nil, strings.HasSuffix(strings.TrimSpace(m.Text), "mend")
		}
	}
	if !mending {
		return chatty(r)
	}
	call := func(tool string, arguments toolArgs) model.Reply {
		return model.Reply{Calls: []model.Call{agents.Call(r, tool, arguments)}}
	}
	if len(results) == 0 {
		return call("Workflow", toolArgs{"script": scriptText("mend", `const paid = await sh("echo paid"); return paid + oops`)})
	}
	id, path := gjson.Get(results[0], "runId").Str, gjson.Get(results[0], "scriptPath").Str
	switch len(results) {
	case 1, 4:
		return call("wait_run", toolArgs{"runId": id})
	case 2:
		return call("edit_file", toolArgs{"path": path, "old": "oops", "new": `"MEN" + "DED"`})
	case 3:
		return call("Workflow", toolArgs{"scriptPath": path, "resumeFromRunId": id})
	}
	first, last := gjson.Parse(results[1]), gjson.Parse(results[4])
	return model.Reply{Text: strings.Join([]string{
		first.Get("status").Str, last.Get("status").Str, "cached " + last.Get("stats.agents.cached").Raw, results[2],
	}, ", ")}
}

func TestTheAgentMendsAnInlineScriptInOneTurn(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: mender})
	for _, computer := range []string{"", world.Computer} {
		k := talkOn(t, w, computer)
		k.allow = true
		turn := k.say("mend", "paused, completed, cached 1, Edited "+w.State+"/scripts/")
		if len(turn.Launched) != 1 || len(k.launched) != 2 || len(k.asked) != 1 {
			t.Fatalf("it streamed %v and asked for %v: %+v", k.launched, k.asked, turn)
		}
		run := world.JSON[api.Run](w, "workflows", "show", turn.Launched[0])
		expectResult(t, run, `"paid\nMENDED"`)
		if next := k.say("and?", "and?"); len(next.Results) > 0 {
			t.Errorf("the agent is told of the result again: %+v", next)
		}

		path := run.Source.Path
		write := toolCall("write_file", toolArgs{"path": path, "content": "new"})
		k.say(write, "read it first")
		k.allow = false
		k.say(toolCall("edit_file", toolArgs{"path": path, "old": "paid +", "new": "1 +"}), "was refused): edit "+path)
		k.say(toolCall("read_file", toolArgs{"path": path}), `paid + "MEN"`)
		k.allow = true
		k.say(toolCall("read_file", toolArgs{"path": path}) + "\n" + write)
		if got := readFile(t, path); got != "new" {
			t.Errorf("the script holds %q", got)
		}

		// A fork has its parent's scripts. Nobody else has, and nothing else is within reach.
		fork, err := k.Fork(t.Context(), k.id)
		if err != nil {
			t.Fatal(err)
		}
		k.id = fork.ID
		k.say(toolCall("read_file", toolArgs{"path": path}), "1\tnew")
		k.id = ""
		k.say(toolCall("read_file", toolArgs{"path": path}), "not the scriptPath of one of this conversation's runs")
		absent := filepath.Join(w.State, "scripts", k.id, "new.js")
		k.say(toolCall("write_file", toolArgs{"path": absent, "content": "x"}), "there is no script")
	}

	// The session tells only the end that stands, once, and exits as that one says.
	w.Write(filepath.Join(w.State, "config.toml"), readFile(t, w.State, "config.toml")+"[policy]\nwrite = \"allow\"\n")
	piped := pipeTo(w, "mend\n", "--computer", world.Computer)
	expect(t, piped, 0, "paused, completed")
	if strings.Count(piped.Stdout, "MENDED") != 1 {
		t.Error(piped)
	}
	s := openSession(t, w, "--computer", world.Computer)
	s.enter("mend", "│ MENDED", "is completed", "cached 1", "not:esc interrupt", "not:discuss it")
	if screen := s.Text(); strings.Count(screen, "MENDED") != 1 {
		t.Errorf("the result is not told once:\n%s", screen)
	}
}

func TestTheAgentListsWaitsForAndStopsRuns(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: chatty})
	k := talkOn(t, w, "")
	saveScript(w, "gated", "return await sh(`"+awaitGate+"; echo through`)")
	listed := strings.TrimPrefix(k.say(toolCall("list_workflows", toolArgs{}), `"gated"`).Answer, "Result: ")
	if inputs := gjson.Get(listed, `workflows.#(name=="fix").inputs.required`); !strings.Contains(inputs.Raw, `"task"`) {
		t.Errorf("the list is %s", listed)
	}
	if system := w.Model.Requests()[0].System; !strings.Contains(system, "needs no approval") {
		t.Errorf("the agent is told:\n%s", system)
	}
	start := func() toolArgs {
		return toolArgs{"runId": k.say(toolCall("Workflow", toolArgs{"name": "gated"}), "backgrounded").Launched[0]}
	}
	waiting := func(run toolArgs) api.Turn {
		turn := k.begin(api.Say{Text: toolCall("wait_run", run)})
		w.Await(k.id, "the wait", func(talk api.Run) bool { return strings.HasPrefix(talk.Jobs[len(talk.Jobs)-1].Doing, "wait_run") })
		return turn
	}

	run := start()
	k.say(toolCall("wait_run", toolArgs{"runId": run["runId"], "timeoutSeconds": 1}), `"status":"running"`, "no result yet, as of")
	k.say(toolCall("wait_run", toolArgs{"runId": k.id}), "is a conversation")
	k.say(toolCall("wait_run", toolArgs{"runId": run["runId"], "timeoutSeconds": 3601}), "from 1 to 3600")
	turn := waiting(run)
	if err := k.Interrupt(t.Context(), k.id); err != nil || k.follow(turn, nil).Status != jobs.Cancelled {
		t.Fatalf("the wait was not interrupted: %v", err)
	}
	turn = waiting(run)
	crashController(t, w)
	w.OK("workflows", "runs")
	openGateHere(w)
	turn = k.follow(turn, nil)
	if !strings.Contains(turn.Answer, `"result":"through\n"`) {
		t.Errorf("%+v", turn)
	}

	if err := os.Remove(filepath.Join(w.Home, "gate")); err != nil {
		t.Fatal(err)
	}
	k.say(toolCall("stop_run", start()), `"status":"cancelled"`)
	stored, err := k.Conversation(t.Context(), k.say("and?", "and?").Conversation)
	for _, turn := range stored.Turns {
		if len(turn.Results) > 0 {
			t.Errorf("a result that a tool had reported came again: %+v", turn)
		}
	}
	if err != nil {
		t.Error(err)
	}
}
