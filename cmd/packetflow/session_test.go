package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestARemoteSession(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	workflowThere(w, "only-there",
		shell(`printf '%s in %s' {{.inputs.target}} "$(basename "$(dirname "$HOME")")" | tr a-z A-Z`)+"\n[inputs]\ntarget = \"nothing\"")
	workflowThere(w, "endless", forever)
	workflow(w, "only-here", shell("true"))

	// The link is dead, and the session is of use all the same.
	w.OK("controller", "stop")
	w.Link.Blackhole()
	s := openSession(t, w, "--computer", "gpu-box")
	s.see("gpu-box", "/project", "connecting", "survey", "not:only-there")
	s.enter("/workflows list", "NAME", "builtin", "esc cancel")
	s.press(terminal.Esc, "interrupted", "not:esc cancel")
	s.press("/workflows run sur", "▌ survey")
	s.press(terminal.CtrlC, emptyPrompt, "not:connected")

	w.Link.Restore()
	s.see("From gpu-box: endless, only-there", "● connected")
	s.press("/workflows run only-", "▌ only-there", "not:only-here")
	s.press(terminal.Tab, "› /workflows run only-there ")
	s.enter(`target="the staged diff"`, "only-there completed", "THE STAGED DIFF IN SSHD")
	s.enter("/workflow run endless", "computer  gpu-box", "1 running")

	s.enter("/workflows", "WORKFLOW", "endless", "only-there", "not:"+emptyPrompt)
	s.press(terminal.Down, "─ only-there")
	s.press(terminal.Enter, "Workflows › only-there", "unverified")
	s.press(terminal.Enter, "only-there › only-there", "THE STAGED DIFF IN SSHD")
	s.press(terminal.Esc+terminal.Esc+terminal.Up, "─ endless", "x stop run")
	s.press(terminal.Enter, "enter transcript", "1 running")
	s.press(terminal.Enter, "still 42")
	s.press("X", "Stop endless")
	s.press("y", "is cancelled")
	s.press("q", "endless cancelled", emptyPrompt)
	if left := gatekeepers(w); left > 0 {
		t.Errorf("%d processes of the stopped run are left", left)
	}

	s.enter("/workflows run only-here", `"only-here"`, "error:")
	s.enter("/workflows run --computer local survey", "this session is on gpu-box")
	s.enter("/workflwos", "did you mean `/workflows`?")
	runs := world.JSON[[]api.RunSummary](w, "workflows", "runs")
	if len(runs) != 2 || runs[0].Computer != "gpu-box" || runs[1].Computer != "gpu-box" {
		t.Errorf("the runs are %+v", runs)
	}

	// Leaving cancels nothing, and the next session takes the run up.
	s.press("/workflows run e", "▌ endless")
	s.press(terminal.Tab+terminal.Enter, "1 running")
	s.press(terminal.CtrlD, "1 run still going")
	s.exits(0)
	s = openSession(t, w, "--computer", "gpu-box")
	s.see("endless wf_", "1 running", "From gpu-box:") // that list closes the menu for a moment as it comes
	s.press(terminal.Up, "› /workflows run endless")
	s.press(terminal.CtrlC+"/workflows stop ", "endless on gpu-box, running")
	s.press(terminal.Tab+terminal.Enter, "is cancelled")
	s.enter("/quit")
	s.exits(0)
}

func TestASessionGoesOnWhenItsComputerComesBack(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	workflowThere(w, "only-there", shell("true"))
	w.OK("controller", "stop")
	w.Link.Refuse()

	s := openSession(t, w, "--computer", "gpu-box")
	s.see("✗ unreachable")
	s.enter("/workflows run survey", "error:")
	w.Link.Restore()
	s.enter("/computers status gpu-box", "From gpu-box: only-there", "● connected")
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 {
		t.Errorf("a run was started with no link: %+v", runs)
	}

	unknown := openWindow(t, w, "--computer", "gpu-bxo")
	unknown.exits(2)
	unknown.see("gpu-bxo", "not:"+emptyPrompt)
}

func TestASessionAsksForAPassphrase(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	w.OK("controller", "stop")
	setPassphrase(t, w, "lantern")

	s := openWindow(t, w, "--computer", "gpu-box")
	s.see("assphrase for", "what you type is not shown")
	s.enter("lantern", "● connected")
	s.press(terminal.Up+"?", "› ?")
	if strings.Contains(s.Written(), "lantern") {
		t.Error("the passphrase reached the screen")
	}
}

func TestASessionPutsARunsQuestionOnceTheLineIsDone(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient, Config: "[policy]\nshell = \"ask\"\n"})
	workflow(w, "asks", `prompt = 'call shell {"command": "echo $((6 * 7))-ran"}'`)

	s := openSession(t, w)
	s.press("/workflows run asks"+terminal.Enter+"y", "needs permission", "a question waits", "› y", "not:y allow")
	s.press(terminal.CtrlC, "asks to run a command", "echo $((6 * 7))-ran", "y allow")
	s.press("y", "asks completed", "42-ran")

	// One that was put off is answered in the view.
	s.enter("/workflows run asks", "y allow")
	s.press(terminal.Esc, emptyPrompt)
	s.enter("/workflows attach last", "Workflows › asks", "p answer")
	s.press("p", "y allow")
	s.press("n", "✓ completed")
	if asked := world.JSON[api.Run](w, "workflows", "last").Stats.Permissions; asked != (api.Permissions{Requests: 1, Denials: 1}) {
		t.Errorf("the permissions are %+v", asked)
	}
}

func TestACommandAsksInASession(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "edit", "allow_write = true\n"+shell("echo more >> greeting.txt"))
	worktree := world.JSON[api.Run](w, "workflows", "run", "edit").Jobs[0].Worktree

	s := openSession(t, w)
	s.enter("/workflows diff last", "+more")
	s.enter("/workflows prune --force", "its work exists nowhere else", "y yes")
	s.press("y", emptyPrompt, "Removed")
	if _, err := os.Stat(worktree); err == nil {
		t.Error("the worktree is still there")
	}
}

func TestASessionFitsItsWindowWithoutColour(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	w.Env = append(w.Env, "NO_COLOR=1")
	long := strings.Repeat("word ", 19) + "end"
	workflow(w, "loud", shell(`printf 'a\033]0;title\007b\033[35mc\n'; echo `+long))

	s := openSession(t, w)
	s.enter("/workflows run loud", "local · ~/project", "loud completed", "abc", "not:"+long)
	s.resize(120, 40, long, "╭"+strings.Repeat("─", 118)+"╮")
	s.press(terminal.CtrlO, "WORKFLOW", "TIMELINE")
	s.press(terminal.Enter, "enter transcript")
	s.press(terminal.Enter, "abc", long)
	s.resize(20, 5, "Too small a window.")
	s.resize(50, 12, "word end", "? keys", "not:"+long)
	s.press("q", "╭"+strings.Repeat("─", 48)+"╮", emptyPrompt)

	if colour := regexp.MustCompile(`\x1b\[[\d;]*\b(3[0-8]|4[0-8]|9[0-7])\b[\d;]*m|\x1b\]0;title`).FindString(s.Written()); colour != "" {
		t.Errorf("the terminal was sent %q", colour)
	}
}

func TestPipedInputIsReadLineByLine(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: parrot})
	workflowThere(w, "say", shell(`printf '<%s>' {{.inputs.target}}`)+"\n[inputs]\ntarget = \"nothing\"")
	workflowThere(w, "endless", forever)
	workflowThere(w, "fails", shell("exit 7"))
	workflow(w, "only-here", shell("true"))
	there := func(input string) world.Result { return pipeTo(w, input, "--computer", "gpu-box") }

	// As an editor on Windows saves it. The end of the input waits for the run.
	result := there("\uFEFF/workflows validate say\r\n\r\n/workflow run say target=\"the staged diff\"")
	expect(t, result, 0, "say completed")
	if !strings.HasSuffix(result.Stdout, "<the staged diff>\n") {
		t.Errorf("stdout does not end with the result: %v", result)
	}
	expect(t, there("/workflows run say\n/workflows attach last\n/bring\nwhat is it?\n"), 0, "You said:", "what is it?")
	if heard := w.Model.Requests()[0].Prompt; !strings.Contains(heard, "<nothing>") {
		t.Errorf("the agent was told %q", heard)
	}
	expect(t, there("/workflows run endless\n/workflows stop all\n/workflows\n/jobs\n/computers\n"), 0, "is cancelled", "WORKFLOW",
		"workflow_parent", "LINK")
	expect(t, there("/workflows run fails\n"), 1, "/workflows resume wf_")

	result = there("/workflows list\n")
	if strings.Contains(result.Stdout, "only-here") || !strings.Contains(result.Stdout, "endless") {
		t.Errorf("the wrong project's workflows are offered: %v", result)
	}
	expect(t, pipeTo(w, "/workflows list\n"), 0, "only-here")
	expect(t, there("/workflows run only-here\n"), 2)
	expect(t, there("/workflows run --computer local survey\n/help\n"), 2, "this session is on gpu-box", "/bring")
	expect(t, there("/workflows run say target=\"open\n/workflows rnu\n"), 2, "a quote is not closed", "`/workflows run`")
	expect(t, there(strings.Repeat("x", api.MaxSaid+10)), 2, "line 1 of the input is over the limit")
	expect(t, pipeTo(w, "/help\n", "--computer", "nowhere"), 2, "nowhere")

	expect(t, there(`call write_file {"path": "new.txt", "content": "x"}`+"\ny\n"), 0, "Denied, since there is no terminal", "You said: y")
	if changed := w.Git(w.Root, "status", "--short", "new.txt"); changed != "" {
		t.Errorf("the checkout was changed unasked: %s", changed)
	}

	expect(t, there("/workflows run endless\n/quit\n/workflows stop all\n"), 0)
	if run := world.JSON[api.Run](w, "workflows", "last"); run.Status != api.Running {
		t.Errorf("after /quit the run is %s", run.Status)
	}
	w.OK("workflows", "stop", "last")
}
