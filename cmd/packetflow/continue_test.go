package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// clerk is a model that runs, one a turn, each <command> that its conversation
// asks for and has not run yet. A command's effect is doubled if it ever forgets.
type clerk struct {
	mu sync.Mutex
	// troubles are replies that it gives once, in place of a command.
	troubles map[string]model.Reply
	// paid counts its real replies, and last is the latest request.
	paid int64
	last model.Request
}

var bracketed = regexp.MustCompile(`<([^<>]+(?:>>?[^<> ]+)?)>`)

func (c *clerk) reply(r model.Request) model.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = r
	var asked []string
	done := 0
	for _, m := range r.Messages {
		done += len(m.Calls)
		for _, match := range bracketed.FindAllStringSubmatch(m.Text, -1) {
			if m.Role == jobs.RoleUser && !slices.Contains(asked, match[1]) {
				asked = append(asked, match[1])
			}
		}
	}
	if done >= len(asked) {
		c.paid++
		return model.Reply{Text: fmt.Sprintf("I ran %d commands.", done)}
	}
	command := asked[done]
	if trouble, ok := c.troubles[command]; ok {
		delete(c.troubles, command)
		return trouble
	}
	c.paid++
	if command == "gate" {
		command = awaitGate
	}
	return callsShell(command)
}

func (c *clerk) begin(troubles map[string]model.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.troubles, c.paid = troubles, 0
}

func (c *clerk) heard() (last model.Request, paid int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last, c.paid
}

var spentQuota = model.Reply{Status: http.StatusPaymentRequired, Text: "Insufficient credits"}

// office is a scene with a clerk.
type office struct {
	scene
	*clerk
}

func TestWorkGoesOn(t *testing.T) {
	t.Parallel()
	c := &clerk{}
	s := newScene(t, world.Options{Script: c.reply})
	s.config += fmt.Sprintf("[providers.box]\napi = 'openai-chat'\nfrom = 'computer'\nbase_url = %q\napi_key_env = 'BOX_KEY'\n",
		s.Model.URL)
	s.configure("")
	play := func(name string, act func(office)) {
		s.play(name, func(s scene) {
			c.begin(nil)
			defer s.Git(s.Repo, "checkout", "--quiet", ".")
			defer s.Git(s.Repo, "clean", "--quiet", "--force")
			act(office{s, c})
		})
	}
	play("each stumble", aResumeGoesOnAfterEachStumble)
	play("lost", aResumeGoesOnAfterALostJob)
	play("a script", aScriptsJobGoesOnUnderOtherLimits)
	play("follow-ups", followUpsOnASyncedRun)
	play("handed off", aFollowUpOnAHandedOffRun)
	play("bad input", followUpsThatAreRefused)
	play("the view", aFollowUpFromTheView)
}

func (o office) expectFiles(want map[string]string) {
	o.t.Helper()
	for name, text := range want {
		expectFile(o.t, filepath.Join(o.Repo, name), text)
	}
}

// expectPaidOnce checks the replies that the model gave against those that the run counts.
func (o office) expectPaidOnce(run api.Run, want int64) {
	o.t.Helper()
	if _, paid := o.heard(); paid != want || run.Stats.ModelRequests != want || run.Stats.Tokens.Total != 110*want {
		o.t.Errorf("the model gave %d replies, want %d; the run counts %+v", paid, want, run.Stats)
	}
}

func aResumeGoesOnAfterEachStumble(o office) {
	o.begin(map[string]model.Reply{
		"echo 2 >>log": spentQuota,
		"echo 3 >>log": {Status: http.StatusUnauthorized, Text: "Incorrect API key"},
		"echo 4 >>log": {Status: http.StatusBadRequest, Text: "Something is wrong"},
	})
	workflow(o.World, "long", writing+"prompt = '<echo 1 >>log> <echo 2 >>log> <echo 3 >>log> <echo 4 >>log>'")
	expect(o.t, o.Run(onBox("long", "--shared-worktree")...), 1, "workflows resume")
	expect(o.t, o.Run("workflows", "resume", "last"), 1, "refused the key")
	expect(o.t, o.Run("workflows", "resume", "last", "--model", "scripted/other"), 1, "Something is wrong")
	run := o.run("resume", "last")
	o.expectPaidOnce(run, 5)
	o.OK("workflows", "apply", "last")
	o.expectFiles(map[string]string{"log": "1\n2\n3\n4\n"})
	expect(o.t, o.Run("jobs", "show", run.Jobs[3].ID), 0, "goes on from", run.Jobs[2].ID)
	expect(o.t, o.Run("jobs", "logs", run.Jobs[3].ID), 0, "goes on from "+run.Jobs[2].ID)
}

func aResumeGoesOnAfterALostJob(o office) {
	workflow(o.World, "long", writing+"prompt = '<echo 1 >>log> <gate> <echo 2 >>log>'")
	started := o.Start(onBox("long")...)
	awaitGatekeeper(o.t, o.World)
	crashAgentThere(o.t, o.World)
	expect(o.t, started.Wait(), 1, "died")
	run := o.run("resume", "last")
	o.expectPaidOnce(run, 4)
	if last, _ := o.heard(); !regexp.MustCompile(`outcome of these calls is unknown.*gatekeeper`).Match(last.Body) {
		o.t.Errorf("the model was not told of the call: %s", last.Body)
	}
	o.OK("workflows", "apply", "last")
	o.expectFiles(map[string]string{"log": "1\n2\n"})
}

// The computer calls this job's model, so its history crosses the link.
func aScriptsJobGoesOnUnderOtherLimits(o office) {
	o.configure(fmt.Sprintf("[computers.%s.env]\nBOX_KEY = %q", world.Computer, world.Key))
	save := func(prompt, limits string) {
		saveScript(o.World, "scripted", "return agent('"+prompt+"', {model: 'box/m', isolation: 'worktree', "+limits+"})")
	}
	const task = "<echo 1 >>log> <echo 2 >>log> <echo 3 >>log>"
	o.begin(map[string]model.Reply{"echo 2 >>log": {Text: "Nearly."}, "echo 3 >>log": {Status: http.StatusBadRequest}})
	save(task, "maxTurns: 1")
	expect(o.t, o.Run(onBox("scripted")...), 1, "turn")
	save(task, "maxTurns: 9, timeoutMs: 60000")
	o.Run("workflows", "resume", "last")
	expect(o.t, o.Run("workflows", "resume", "last"), 0, "I ran 3 commands.")
	expect(o.t, o.Run("workflows", "continue", "last", "<echo 4 >>log>"), 0, "I ran 4 commands.")
	o.OK("workflows", "apply", "last")
	o.expectFiles(map[string]string{"log": "1\n2\n3\n4\n"})
}

// checked is a step whose check wants the file ok, and no word "bad" in the log.
var checked = writing + "require_change = true\nprompt = '<echo 1 >>log> <mkdir .venv; touch ok .venv/lib>'" +
	strings.Replace(judgedBy("shell", "sh", "test -e ok && ! grep bad log", 0), "model =", "baseline = true\nmodel =", 1)

func followUpsOnASyncedRun(o office) {
	o.Write(".gitignore", ".venv\n")
	workflow(o.World, "checked", checked)
	first := world.JSON[api.Run](o.World, onBox("checked", "--sync")...)
	o.OK("workflows", "apply", first.ID)

	second := o.run("continue", first.ID, "now", "<test -e .venv/lib && sed -i s/1/one/ log>")
	if second.Continues != first.ID || second.Jobs[1].Continues != first.Jobs[1].ID || second.Steps[0].Verification != api.Passed {
		o.t.Errorf("the follow-up is %+v", second)
	}
	expect(o.t, o.Run("workflows", "continue", second.ID, "Only think."), 1, "changed no file")
	expect(o.t, o.Run("workflows", "continue", second.ID, "<rm ok; echo bad >>log>"), 1, "did not pass: ", "tell it what to do")
	third := o.run("continue", "last", "<sed -i s/bad/2/ log; touch ok>")

	expect(o.t, o.Run("workflows", "prune", first.ID, "--yes", "--force"), 0, "Removed")
	expect(o.t, o.Run("workflows", "continue", first.ID, "more"), 2, "was pruned")
	expect(o.t, o.Run("workflows", "apply", third.ID), 0, "has the work of "+first.ID+" already")
	o.expectFiles(map[string]string{"log": "one\n2\n", "ok": ""})
	expect(o.t, o.Run("workflows", "apply", third.ID), 0, "Nothing to change")

	// With the first change taken back, both come.
	for _, name := range []string{"log", "ok"} {
		if err := os.Remove(filepath.Join(o.Repo, name)); err != nil {
			o.t.Fatal(err)
		}
	}
	o.OK("workflows", "apply", second.ID)
	o.expectFiles(map[string]string{"log": "one\n", "ok": ""})
}

func aFollowUpOnAHandedOffRun(o office) {
	o.begin(map[string]model.Reply{"echo 2 >>log": spentQuota, "echo 4 >>log": spentQuota})
	workflow(o.World, "long", writing+"prompt = '<echo 1 >>log> <echo 2 >>log>'")
	expect(o.t, o.Run(onBox("long")...), 1, "quota")
	o.expectStatus(o.run("resume", "last", "--hand-off", "--send-key"), api.Completed)

	// The key was sent for that run alone, so the laptop drives the next.
	if here := o.run("continue", "last", "<echo 3 >>log>"); here.DrivenBy != "local" {
		o.t.Errorf("it is driven by %s", here.DrivenBy)
	}
	expect(o.t, o.Run("workflows", "continue", "last", "--hand-off", "--send-key", "<echo 4 >>log>"), 1, "handed off", "quota")
	expect(o.t, o.Run("workflows", "resume", "last"), 0, "I ran 4 commands.")
	o.OK("workflows", "apply", "last")
	o.expectFiles(map[string]string{"log": "1\n2\n3\n4\n"})
}

func followUpsThatAreRefused(o office) {
	workflow(o.World, "pair", shell("echo bound")+then("ask")+
		"mode = 'parallel'\nfan_out = ['left', 'right']\nprompt = '{{.steps.pair}} {{.item}}'")
	run := world.JSON[api.Run](o.World, onBox("pair")...)
	for want, args := range map[string][]string{
		"workflows resume " + run.ID: {run.ID},
		"say what the job is to do":  {run.ID, " "},
		"ask: right":                 {run.ID, "more"},
		"ran a command":              {run.ID, "--job", run.Jobs[0].ID, "more"},
		`has no job "middle"`:        {run.ID, "--job", "middle", "more"},
		"unknown provider":           {run.ID, "--job", "left", "--model", "no/such", "more"},
	} {
		expect(o.t, o.Run(append([]string{"workflows", "continue"}, args...)...), 2, want)
	}
	if last := o.run("show", "last"); last.ID != run.ID {
		o.t.Errorf("a refusal started %s", last.ID)
	}
	expect(o.t, o.Run("__complete", "workflows", "continue", run.ID, "--job", ""), 0, run.Jobs[1].ID)

	expect(o.t, pipeTo(o.World, "/workflows continue "+run.ID+" --job right Why?\n"), 0, "pair completed")
	if last, _ := o.heard(); !strings.HasSuffix(last.Prompt, "right") || last.Messages[len(last.Messages)-1].Text != "Why?" {
		o.t.Errorf("the model got %+v", last.Messages)
	}
}

func aFollowUpFromTheView(o office) {
	workflow(o.World, "short", writing+"prompt = '<echo 1 >>log>'")
	first := world.JSON[api.Run](o.World, onBox("short")...)
	v := openWindow(o.t, o.World, "workflows")
	v.see(first.ID)
	v.press(terminal.Enter, "c continue")
	v.press("c", "Continue short")
	v.press("<echo 2 >>log>"+terminal.Enter, "1 file +2")
	v.press("q")
	v.exits(0)
}
