package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
	"github.com/packetflow/packetflow/transport/daemon"
)

// chatty makes the calls that the user's last message spells as "call TOOL
// JSON", and then repeats their results. Otherwise it repeats that message,
// and after "ponder" never finishes.
func chatty(r model.Request) model.Reply {
	last := r.Messages[len(r.Messages)-1]
	if last.Role == jobs.RoleTool {
		return model.Reply{Text: "Result: " + r.Results[0].Text}
	}
	said := last.Text
	if _, next, recapped := strings.Cut(said, "My next message:\n"); recapped {
		said = next
	}
	var reply model.Reply
	for line := range strings.Lines(said) {
		if words := strings.SplitN(strings.TrimSpace(line), " ", 3); words[0] == "call" {
			reply.Calls = append(reply.Calls, agents.Call(r, words[1], json.RawMessage(words[2])))
		}
	}
	if reply.Calls == nil {
		reply.Text, reply.Stall = "You said: "+said, strings.HasSuffix(strings.TrimSpace(said), "ponder")
	}
	return reply
}

func toolCall(tool string, arguments toolArgs) string {
	return "call " + tool + " " + model.Tool(tool, arguments).Arguments
}

// talker is a session's side of one conversation.
type talker struct {
	t *testing.T
	client.Client
	id string
	// allow answers questions, and asked collects their actions.
	allow bool
	asked []string
	// streamed and launched are those of the last turn.
	streamed string
	launched []string
}

func talkOn(t *testing.T, w *world.World, computer string) *talker {
	w.OK("workflows", "runs") // starts the controller
	return &talker{t: t, Client: client.Client{
		Dir: w.Repo, Env: w.Env, Session: computer,
		Prompt: func(context.Context, api.Prompt) (string, error) { return "", context.Canceled },
		Dial: func(ctx context.Context) (net.Conn, error) {
			return daemon.Dial(ctx, daemon.Address{Dir: w.State, Name: "controller"})
		},
	}}
}

func (k *talker) begin(say api.Say) api.Turn {
	k.t.Helper()
	say.Conversation = k.id
	turn, err := k.Say(k.t.Context(), say)
	if err != nil {
		k.t.Fatal(err)
	}
	k.id = turn.Conversation
	return turn
}

// follow follows a turn to its end. drafted, if set, runs at its first draft.
func (k *talker) follow(turn api.Turn, drafted func()) api.Turn {
	k.t.Helper()
	k.streamed, k.launched = "", nil
	answered := map[uint64]bool{}
	turn, err := k.Follow(k.t.Context(), turn, func(update api.TurnUpdate) {
		k.launched = append(k.launched, update.Launched...)
		for _, e := range update.Events {
			if e.Kind == jobs.EventDraft {
				k.streamed += e.Text
				if drafted != nil {
					go drafted()
					drafted = nil
				}
			}
		}
		for _, q := range update.Questions {
			if !answered[q.ID] {
				answered[q.ID] = true
				k.asked = append(k.asked, q.Action)
				if err := k.Answer(k.t.Context(), api.Answer{Job: q.Job, ID: q.ID, Allow: k.allow}); err != nil {
					k.t.Error(err)
				}
			}
		}
	})
	if err != nil {
		k.t.Fatal(err)
	}
	return turn
}

// say expects the answer to have each of wants.
func (k *talker) say(text string, wants ...string) api.Turn {
	k.t.Helper()
	turn := k.follow(k.begin(api.Say{Text: text}), nil)
	for _, want := range wants {
		if turn.Status != jobs.Completed || !strings.Contains(turn.Answer, want) {
			k.t.Fatalf("want %q: %+v", want, turn)
		}
	}
	return turn
}

// interrupt starts a turn that never ends, and cuts it off once it streams.
func (k *talker) interrupt() {
	k.t.Helper()
	turn := k.follow(k.begin(api.Say{Text: "ponder"}), func() {
		if err := k.Interrupt(k.t.Context(), k.id); err != nil && k.t.Context().Err() == nil {
			k.t.Error(err)
		}
	})
	if turn.Status != jobs.Cancelled || !strings.HasPrefix(k.streamed, "Y") {
		k.t.Fatalf("streamed %q: %+v", k.streamed, turn)
	}
}

func refusedWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func TestAConversationWorksInTheCheckoutAndAsksFirst(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: chatty})
	k := talkOn(t, w, world.Computer)
	w.Write(w.Root+"/only-there.txt", "far")
	k.say(toolCall("read_file", toolArgs{"path": "only-there.txt"}), "far")
	k.say(toolCall("shell", toolArgs{"command": "git status --short"}), "?? only-there.txt")
	k.say(toolCall("shell", toolArgs{"command": "touch unannounced"}), "run it again with write set")
	if len(k.asked) > 0 {
		t.Errorf("reading asked for %v", k.asked)
	}

	write := toolCall("write_file", toolArgs{"path": "new.txt", "content": "x"})
	touch := toolCall("shell", toolArgs{"command": "touch touched", "write": true})
	k.say(write, "permission denied")
	k.say(touch, "permission denied")
	// An interruption withdraws the question, and the call that it leaves open harms no later turn.
	turn := k.begin(api.Say{Text: write})
	w.Await(k.id, "the question", waitingOn(api.OnPermission))
	if err := k.Interrupt(t.Context(), k.id); err != nil || k.follow(turn, nil).Status != jobs.Cancelled {
		t.Fatalf("the turn was not interrupted: %v", err)
	}
	if status := w.Git(w.Root, "status", "--porcelain"); status != "?? only-there.txt" {
		t.Errorf("refused calls left %q", status)
	}
	k.allow = true
	k.say(write, "Result")
	k.say(touch, "exit code 0")
	status := w.Git(w.Root, "status", "--porcelain", "new.txt", "touched")
	if status != "?? new.txt\n?? touched" || fmt.Sprint(k.asked) != "[write write write write]" {
		t.Errorf("after %v the checkout has %q", k.asked, status)
	}
	if status := w.Git(w.Repo, "status", "--porcelain"); status != "" {
		t.Errorf("the laptop's checkout has %q", status)
	}

	// The first turn read this file, and the user has added to it since.
	w.Write(w.Root+"/only-there.txt", "far\nmine\n")
	overwrite := toolCall("write_file", toolArgs{"path": "only-there.txt", "content": "near\n"})
	k.say(overwrite, "changed since you read it")
	k.say(toolCall("read_file", toolArgs{"path": "only-there.txt"}), "mine")
	k.say(overwrite, "Wrote")
}

func TestAConversationIsStoredResumedAndForked(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: chatty})
	k, ctx := talkOn(t, w, world.Computer), t.Context()
	k.say("one\nmore", "You said: one")
	k.interrupt()

	w.OK("controller", "stop")
	k = talkOn(t, w, world.Computer)
	stored, err := k.Conversation(ctx, "last")
	if err != nil || stored.Title != "one" || stored.Root != w.Root || stored.Busy || len(stored.Turns) != 2 ||
		stored.Turns[0].Answer != "You said: one\nmore" || stored.Turns[0].Tokens.Total != 110 || stored.Turns[1].Status != jobs.Cancelled {
		t.Fatalf("%+v, %v", stored, err)
	}
	const past = "user: one\nmore\nassistant: You said: one\nmore\nuser: ponder\nassistant: [The user interrupted this turn.]\n"
	here := talkOn(t, w, "")
	_, err = here.Conversation(ctx, stored.ID)
	refusedWith(t, err, "is on gpu-box")
	_, err = here.Say(ctx, api.Say{Conversation: stored.ID, Text: "here"})
	refusedWith(t, err, "is on gpu-box")

	fork, err := here.Fork(ctx, stored.ID[3:7])
	if err != nil || fork.Parent != stored.ID || fork.Root != w.Repo || len(fork.Turns) != 2 {
		t.Fatalf("%+v, %v", fork, err)
	}
	here.id, k.id = fork.ID, stored.ID
	here.say("left", "left")
	if lastHeard(w.Model) != past+"user: left\n" {
		t.Errorf("the fork's model heard:\n%s", lastHeard(w.Model))
	}
	k.follow(k.begin(api.Say{Text: "right", Model: "scripted/other"}), nil)
	k.say("on", "on")
	if lastHeard(w.Model) != past+"user: right\nassistant: You said: right\nuser: on\n" || w.Model.Requests()[4].Model != "other" {
		t.Errorf("the model %s heard:\n%s", w.Model.Requests()[4].Model, lastHeard(w.Model))
	}

	ours, _ := here.Conversations(ctx, api.ListRuns{})
	all, _ := here.Conversations(ctx, api.ListRuns{All: true})
	if len(ours) != 1 || ours[0].ID != fork.ID || len(all) != 2 || all[0].ID != stored.ID {
		t.Errorf("here %+v, and in all %+v", ours, all)
	}
	for kind, id := range map[string]string{"interactive": stored.ID, "fork": fork.ID} {
		if listed := world.JSON[[]api.Job](w, "jobs", "list", "--type", kind); len(listed) != 1 || listed[0].ID != id {
			t.Errorf("the sessions of type %s are %+v", kind, listed)
		}
	}
	if children := world.JSON[api.JobDetail](w, "jobs", "show", stored.ID).Children; len(children) != 5 || children[4].ID != fork.ID {
		t.Errorf("the children are %+v", children)
	}
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs", "--all"); len(runs) > 0 {
		t.Errorf("the runs are %+v", runs)
	}
	expect(t, w.Run("workflows", "resume", stored.ID), 2, "is a conversation")
}

func TestAConversationLaunchesRunsAndHearsTheirResults(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: chatty, Config: "[limits]\nconcurrent_jobs = 1\n"})
	k := talkOn(t, w, world.Computer)
	const gated = `return await sh('until [ -e "$HOME/gate" ]; do sleep 0.05; done; pwd')`
	turn := k.say(toolCall("Workflow", toolArgs{"script": scriptText("where", gated)}), `"status":"backgrounded"`)
	if len(turn.Launched) != 1 || !slices.Equal(k.launched, turn.Launched) {
		t.Fatalf("streamed %v: %+v", k.launched, turn)
	}
	id := turn.Launched[0]

	// The run holds the computer's only slot, and the conversation needs none.
	w.Await(id, "the job to run", func(run api.Run) bool { return run.Stats.Agents.Running == 1 })
	if turn := k.say("meanwhile", "meanwhile"); len(turn.Results) > 0 {
		t.Errorf("%+v", turn)
	}
	_, err := k.Say(t.Context(), api.Say{Conversation: k.id, Text: "now?", Results: []string{id}})
	refusedWith(t, err, "still running")
	k.interrupt()
	openGateThere(w)
	run := world.JSON[api.Run](w, "workflows", "attach", id)
	expectResult(t, run, `"`+w.Root+`\n"`)
	if run.Computer != world.Computer || run.Parent != k.id {
		t.Errorf("%+v", run.RunSummary)
	}
	k.say("and?", `id="`+id, w.Root)
	if turn := k.say("again", "again"); strings.Contains(turn.Answer, id) {
		t.Errorf("the result came twice: %s", turn.Answer)
	}

	// Paths and names are the computer's, but a stored inline script is here.
	saveScript(w, "which", `return "laptop"`)
	w.Write(w.Root+"/.zcode/workflows/which.workflow.js", scriptText("which", `return "box"`))
	for _, source := range []toolArgs{{"name": "which"}, {"scriptPath": ".zcode/workflows/which.workflow.js"}} {
		expectResult(t, world.JSON[api.Run](w, "workflows", "attach", k.say(toolCall("Workflow", source), "backgrounded").Launched[0]),
			`"box"`)
	}
	k.say(toolCall("Workflow", toolArgs{"scriptPath": w.Repo + "/.zcode/workflows/which.workflow.js"}), "outside the project")
	k.say(toolCall("Workflow", toolArgs{"name": "which", "computer": "local"}), "computer")
	k.say(toolCall("Workflow", toolArgs{"scriptPath": run.Source.Path}), "backgrounded")
	k.say(toolCall("Workflow", toolArgs{"resumeFromRunId": id, "script": scriptText("where", `throw new Error("mended wrong")`)}), id)
	w.Run("workflows", "attach", id)
	k.say("so?", `status="paused"`, "mended wrong")

	local := world.JSON[api.Run](w, "workflows", "run", "which")
	turn = k.follow(k.begin(api.Say{Text: "explain", Results: []string{"last"}}), nil)
	if !strings.Contains(turn.Answer, "\nlaptop\n") || turn.Results[0] != local.ID {
		t.Errorf("%+v", turn)
	}
}

func TestATurnOutlivesItsLinkItsClientAndTheController(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: chatty, Proxy: true, Config: "[policy]\nwrite = \"allow\"\n"})
	k := talkOn(t, w, world.Computer)
	k.say("first", "first")
	turn := k.begin(api.Say{Text: toolCall("shell", toolArgs{"command": "echo once >>effects; " + awaitGate + "; echo through"})})
	awaitGatekeeper(t, w)
	_, err := k.Say(t.Context(), api.Say{Conversation: k.id, Text: "too soon"})
	refusedWith(t, err, "still answering")
	if fork, err := k.Fork(t.Context(), k.id); err != nil || len(fork.Turns) != 1 {
		t.Errorf("%+v, %v", fork, err)
	}
	w.OK("workflows", "stop", "all")
	w.Link.Cut()
	crashController(t, w)
	openGateThere(w)

	turn = talkOn(t, w, world.Computer).follow(turn, nil)
	effects, _ := os.ReadFile(w.Root + "/effects")
	if !strings.Contains(turn.Answer, "through") || string(effects) != "once\n" ||
		!strings.HasPrefix(lastHeard(w.Model), "user: first\nassistant: You said: first\n") {
		t.Errorf("effects %q: %+v\n%s", effects, turn, lastHeard(w.Model))
	}
}

func TestAConversationRefusesBadInputAndOutlivesAFailure(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if r.Turn == 0 {
			return model.Reply{Status: 400, Text: "not today"}
		}
		return chatty(r)
	}})
	k := talkOn(t, w, "")
	for want, say := range map[string]api.Say{
		"empty":                    {Text: " \n"},
		"256 KiB":                  {Text: strings.Repeat("x", api.MaxSaid+1)},
		`no conversation "nope"`:   {Text: "hi", Conversation: "nope"},
		"no conversation on local": {Text: "hi", Conversation: "last"},
		`no run "nope"`:            {Text: "hi", Results: []string{"nope"}},
		`did you mean "scripted"`:  {Text: "hi", Model: "scriptd/model"},
	} {
		_, err := k.Say(t.Context(), say)
		refusedWith(t, err, want)
	}
	if stored, _ := k.Conversations(t.Context(), api.ListRuns{All: true}); len(stored) > 0 {
		t.Errorf("refused messages left %+v", stored)
	}

	if turn := k.say("first"); turn.Status != jobs.Failed || !strings.Contains(turn.Error, "not today") {
		t.Errorf("%+v", turn)
	}
	k.say("second", "second")

	w.Write(filepath.Join(w.State, "config.toml"), "")
	_, err := k.Say(t.Context(), api.Say{Text: "hi"})
	refusedWith(t, err, "no model is set up")
}

func TestWithNoRootAConversationIsInTheHomeFolder(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: chatty, Add: []string{"--root", ""}})
	w.Write(filepath.Join(w.Box.Home, "notes.txt"), "at home\n")
	k := talkOn(t, w, world.Computer)
	var notices []string
	k.Notice = func(text string) { notices = append(notices, text) }
	k.say(toolCall("read_file", toolArgs{"path": "notes.txt"}), "at home")
	k.say(toolCall("shell", toolArgs{"command": "cat notes.txt"}), "at home")
	if told := strings.Join(notices, "\n"); strings.Count(told, "gpu-box has no root") != 1 {
		t.Errorf("the user was told %q", told)
	}
}

func TestAConversationWithClaudeCode(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, chatty)
	k := talkOn(t, w, "")
	k.allow = true
	turn := k.say(toolCall("write_file", toolArgs{"path": "new.txt", "content": "x"})+"\n"+
		toolCall("Workflow", toolArgs{"script": scriptText("sum", "return 20 + 22")}), "Result")
	status := w.Git(w.Repo, "status", "--porcelain")
	if status != "?? new.txt" || fmt.Sprint(k.asked) != "[write]" || len(turn.Launched) != 1 {
		t.Fatalf("after %v the checkout has %q: %+v", k.asked, status, turn)
	}
	w.OK("workflows", "attach", turn.Launched[0])
	k.interrupt()
	if heard := lastHeard(server); !strings.Contains(heard, "called write_file") || !strings.Contains(heard, "\n42\n") {
		t.Errorf("the model heard:\n%s", heard)
	}

	// With nothing to ask, Claude keeps its own tools, and is lent those that reach an inline script.
	w.Write(filepath.Join(w.State, "config.toml"), "[policy]\nwrite = \"allow\"\n")
	path := world.JSON[api.Run](w, "workflows", "show", turn.Launched[0]).Source.Path
	k.say(toolCall("edit_file", toolArgs{"path": path, "old": "22", "new": "23"})+"\n"+
		toolCall("Workflow", toolArgs{"resumeFromRunId": turn.Launched[0]}), "Edited "+path)
	expectResult(t, world.JSON[api.Run](w, "workflows", "attach", turn.Launched[0]), "43")
}
