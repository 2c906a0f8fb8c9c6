package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// The Workflow View, the session and the MCP server hand runs off, and work with those that were.

const handsOff = "[computers.gpu-box]\nhand_off = true\n"

func TestTheViewHandsARunOffAndSeesItThrough(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{
		Deputy: true, Proxy: true, Script: obedient, Config: "[policy]\nnetwork = \"allow\"\nwrite = \"ask\"\n",
	})
	workflow(w, "night", shell("echo early-$((6 * 7)); "+awaitGate+"; echo late-$((6 * 7))")+
		then("ask")+"allow_write = true\n"+`prompt = 'call write_file {"path": "new.txt", "content": "news"}'`+
		then("check")+shell(`test -e "$HOME/ready"`))
	w.OK("workflows", "run", "--computer", world.Computer, "--sync", "--detach", "night")
	drivenBy := func() string { return world.JSON[api.Run](w, "workflows", "show", "last").DrivenBy }

	// No key goes without a yes of its own.
	v := openWindow(t, w, "workflows")
	v.see("this machine drives it", "H hand off", "1 running")
	v.press("H", "Hand night", "cannot be taken back")
	v.press("y", "Send the key to gpu-box?", world.KeyEnv, "y yes")
	v.press("n", "this machine drives it", "H hand off")
	if by := drivenBy(); by != "local" {
		t.Fatalf("%s drives the run", by)
	}
	v.press("Hy", "Send the key to gpu-box?", "y yes")
	v.press("y", "gpu-box (handed off)", "gpu-box drives it: it is safe to shut", "driven by gpu-box")
	v.press("H", "already")

	// With the link down it shows what it saw, and goes on when that is back.
	v.press(terminal.Enter+terminal.Enter, "early-42")
	takeLinkDown(w)
	v.see("early-42", "as last seen just now", "✗")
	v.press(terminal.Esc, "gpu-box drives it, as last seen just now", "not:safe to shut")
	v.press("p", "cannot be reached")
	v.press(terminal.Enter, "early-42", "✗")
	openGateThere(w)
	w.Link.Restore()
	v.see("late-42", "not:as last seen")

	v.press(terminal.Esc, "needs permission", "p answer")
	v.press("p", "asks to change a file", "y allow")
	v.press("y", "✗ failed", "r resume")
	w.Write(filepath.Join(w.Box.Home, "ready"), "")
	v.press("r", "✓ completed")
	v.press("gd", "› diff", "+news")
	v.press("a", "Apply the change")
	v.press("y", "✓ applied to new.txt")
	v.press("q")
	v.exits(0)

	// What was seen of the ended run stays readable, with its age.
	takeLinkDown(w)
	v = openWindow(t, w, "workflows")
	v.see("✓ completed", "3 jobs", "as last seen just now, since gpu-box cannot be asked")
	w.Link.Restore()
}

func TestTheViewSendsAKeyThatARunWaitsForAndStopsIt(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Proxy: true, Script: obedient})
	workflow(w, "night", shell(awaitGate)+then("ask")+"prompt = 'Hello.'"+then("endless")+forever)
	w.OK("workflows", "run", "--computer", world.Computer, "--hand-off", "--send-key", "--detach", "night")
	deputy := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer).Deputy.PID
	w.OK("controller", "stop")
	killAndWait(t, w, deputy, syscall.SIGKILL)
	openGateThere(w)

	other := w.SecondLaptop()
	other.OK("workflows", "runs", "--computer", world.Computer)
	v := openWindow(t, other, "workflows", "--all")
	v.see("cannot finish it without a key", "H send key", "not:safe to shut")
	v.press("H", "Send the key to gpu-box?", "y yes")
	v.press("y", "safe to shut", "2 of 3 jobs done")

	takeLinkDown(w)
	v.see("as last seen")
	v.press("xy", "the stop is pending", "may not have heard the stop")
	w.Link.Restore()
	v.see("- cancelled")
}

func TestASessionHandsRunsOff(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Proxy: true})
	workflowThere(w, "night", shell(awaitGate+"; echo morning-$((6 * 7))"))
	workflowThere(w, "fails", shell("exit 7"))
	failed := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "--detach", "fails").ID
	w.Run("workflows", "attach", failed)

	s := openSession(t, w, "--computer", world.Computer)
	s.enter("/workflows hand-off "+failed, "`/workflows resume "+failed)
	s.enter("/workflows run --hand-off night", "safe to shut", "handed off · 0 of 1 job done")
	s.press(terminal.CtrlD, "1 run still going", "gpu-box drives it", "No run needs this machine")
	s.exits(0)

	s = openSession(t, w, "--computer", world.Computer)
	s.see("From gpu-box:")
	s.enter("/workflows run night", "/workflows hand-off wf_")
	second := world.JSON[api.Run](w, "workflows", "show", "last").ID
	completed := w.OK("__complete", "workflows", "hand-off", "").Stdout
	if want := fmt.Sprintf("last\tthe newest run\n%s\tnight on gpu-box, running\n:", second); !strings.HasPrefix(completed, want) {
		t.Errorf("hand-off is completed with %q", completed)
	}
	completed = w.OK("__complete", "workflows", "prune", "").Stdout
	if !strings.HasPrefix(completed, failed+"\tfails on gpu-box, failed\n:") {
		t.Errorf("prune is completed with %q", completed)
	}
	left := pipeTo(w, "/workflows resume "+second+"\n/quit\n", "--computer", world.Computer)
	expect(t, left, 0, "2 runs still going", "this machine drives it", "gpu-box drives it", "packetflow workflows hand-off "+second)
	if strings.Contains(left.Stderr, "safe to shut") {
		t.Errorf("a run needs this machine: %v", left)
	}

	// The run in the background is followed through its hand-off, to its result.
	s.press("/workflows hand-off wf_", "▌ "+second)
	s.press(terminal.Tab+terminal.Enter, "safe to shut")
	takeLinkDown(w)
	s.see("handed off · as last seen just now")
	openGateThere(w)
	w.Link.Restore()
	s.see("morning-42", "/bring "+second, "not:handed off ·")
}

func TestTheAgentsRunsFollowTheComputersDefault(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Script: parrot, Config: handsOff + "send_key = true\n"})
	workflowThere(w, "greet", "prompt = 'Hello.'")
	expect(t, pipeTo(w, `call Workflow {"name": "greet"}`+"\n", "--computer", world.Computer), 0, "greet completed", "You said: Hello.")
	if told := fmt.Sprint(w.Model.Requests()); !strings.Contains(told, "It was handed off: gpu-box drives it") {
		t.Errorf("the agent was told %s", told)
	}
	if run := world.JSON[api.Run](w, "workflows", "show", "last"); run.DrivenBy != world.Computer {
		t.Errorf("%s drove the agent's run", run.DrivenBy)
	}
	conversation := world.JSON[[]api.Conversation](w, "sessions", "--computer", world.Computer)[0].ID
	pipeTo(w, "/workflows create --user a script\n", "--computer", world.Computer)
	for _, id := range []string{conversation, "last"} {
		if run := world.JSON[api.Run](w, "workflows", "show", id); run.DrivenBy != "local" || run.Workflow == "greet" {
			t.Errorf("%s drove %s %s", run.DrivenBy, run.Workflow, run.ID)
		}
	}
}

func TestMCPFollowsTheComputersHandOffSettings(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Proxy: true, Script: obedient, Config: handsOff})
	c := connectMCP(t, w, "--computer", world.Computer)
	asks := scriptText("asks", "await agent('hi'); oops()")
	c.refused("Workflow", toolArgs{"script": asks}, "set send_key = true")
	for _, argument := range []string{"sendKey", "send_key", "handOff"} {
		c.refused("Workflow", toolArgs{"script": asks, argument: true}, argument)
	}
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 || len(w.Model.Requests()) > 0 {
		t.Fatalf("a refused call started %+v", runs)
	}

	config := filepath.Join(w.State, "config.toml")
	if err := os.WriteFile(config, []byte(readFile(t, config)+"send_key = true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	reply, ended := c.finish(toolArgs{"script": asks}, `null`)
	if !strings.Contains(reply.Get("response").Str, "handed off") || len(reply.Map()) != 5 || ended.Get("drivenBy").Str != world.Computer {
		t.Errorf("%s\n%s", reply.Raw, ended.Raw)
	}
	mended := toolArgs{"resumeFromRunId": reply.Get("runId").Str, "script": scriptText("asks", "return await agent('hi')")}
	_, ended = c.finish(mended, `"You said: hi"`)
	if ended.Get("drivenBy").Str != world.Computer || len(w.Model.Requests()) != 1 {
		t.Errorf("%s", ended.Raw)
	}

	slow := toolArgs{"runId": c.call("Workflow", toolArgs{"script": scriptText("slow", `await sh("sleep 600")`)}).Get("runId").Str}
	takeLinkDown(w)
	rig.Eventually(t, "the copy to be old", func() bool { return c.call("show_run", slow).Get("seenAt").Exists() })
	if old := c.call("wait_run", toolArgs{"runId": reply.Get("runId").Str}); !strings.Contains(old.Get("notes").Raw, "as last seen") {
		t.Errorf("%s", old.Raw)
	}
	w.Link.Restore()
	c.call("stop_run", slow)
	if stopped := c.call("wait_run", slow); stopped.Get("status").Str != "cancelled" || stopped.Get("seenAt").Exists() {
		t.Errorf("%s", stopped.Raw)
	}
}
