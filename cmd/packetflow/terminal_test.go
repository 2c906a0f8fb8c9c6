package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestEscapesNeverReachATerminal(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	w.Env = append(w.Env, "NO_COLOR=1")
	const loud = "a\x1b]0;title\ab\x1b[35mc\u009b35md\n"
	workflow(w, "loud", "allow_write = true\n"+shell(`printf 'a\033]0;title\007b\033[35mc\302\23335md\n' | tee loud.txt`))
	workflow(w, "fails", shell(`printf 'a\033]0;title\007b\033[35mc\302\23335md\n' >&2; exit 1`))
	quiet := func(args ...string) {
		t.Helper()
		output := w.Terminal(args...).Wait().Stdout
		// What is left once the live view's own cursor movements are taken out.
		rest := regexp.MustCompile(`\x1b\[\d*[AJK]|\r`).ReplaceAllString(output, "")
		if strings.ContainsFunc(rest, present.Unsafe) || !strings.Contains(rest, "35md") {
			t.Errorf("%v printed %q", args, output)
		}
	}

	quiet("workflows", "run", "fails")
	quiet("workflows", "run", "loud")
	job := world.JSON[api.Run](w, "workflows", "last").Jobs[0].ID
	quiet("workflows", "show", "last")
	quiet("workflows", "show", "last", "--json")
	quiet("workflows", "diff", "last")
	quiet("jobs", "show", job)
	quiet("jobs", "logs", job)

	if got := w.OK("workflows", "attach", "last").Stdout; got != loud {
		t.Errorf("a pipe got the result %q", got)
	}
	if got := w.OK("workflows", "diff", "last").Stdout; !strings.Contains(got, "+"+loud) {
		t.Errorf("a pipe got the patch %q", got)
	}
}

func TestATerminalAnswersPermissionQuestions(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient, Config: "[policy]\nshell = \"ask\"\n"})
	workflow(w, "asks", `prompt = 'call shell {"command": "echo $((6 * 7))-ran"}'`)

	for answer, denials := range map[string]int{"y": 0, "n": 1} {
		run := w.Terminal("workflows", "run", "asks")
		run.Expect("echo $((6 * 7))-ran")
		run.Expect("Allow it? [y/N]")
		run.Type(answer + "\r")
		result := run.Wait()
		asked := world.JSON[api.Run](w, "workflows", "last").Stats.Permissions
		if result.Code != 0 || strings.Contains(result.Stdout, "42-ran") != (denials == 0) ||
			asked != (api.Permissions{Requests: 1, Denials: denials}) {
			t.Errorf("after %q, with %+v: %v", answer, asked, result)
		}
	}
}

func TestATerminalIsAskedForTheHostKeyAndThePassphrase(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	setPassphrase(t, w, "lantern")

	add := w.Terminal("computers", "add", "asked", w.Box.User+"@"+w.Box.Host, "--port", strconv.Itoa(w.Box.Port),
		"--identity", w.Box.Identity, "--ssh-config", w.SSHConfig)
	add.Expect(w.Box.Fingerprint)
	add.Type("yes\r")
	add.Expect("assphrase")
	add.Type("lantern\r")
	result := add.Wait()
	expect(t, result, 0, "Added")
	if strings.Contains(result.Stdout, "lantern") {
		t.Errorf("the passphrase was echoed: %v", result)
	}
}

func TestAnAttachedTerminalLogsInAgain(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	run, open := gated(t, w, w.Start)
	run.Signal(syscall.SIGHUP)
	run.Wait()
	w.OK("controller", "stop")
	setPassphrase(t, w, "lantern")
	open()
	w.Await("last", "the run to need a login", func(run api.Run) bool { return run.WaitingOn == api.OnLogin })
	expect(t, w.Run("workflows", "runs"), 0, "needs login")

	attached := w.Terminal("workflows", "attach", "last")
	attached.Expect("assphrase for")
	attached.Type("lantern\r")
	expect(t, attached.Wait(), 0, "through")
}

func TestPruneAsksATerminal(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "edit", "allow_write = true\n"+shell("echo more >> greeting.txt"))
	worktree := world.JSON[api.Run](w, "workflows", "run", "edit").Jobs[0].Worktree

	for _, answer := range []string{"", "y"} {
		prune := w.Terminal("workflows", "prune", "--force")
		prune.Expect("its work exists nowhere else")
		prune.Expect("[y/N]")
		prune.Type(answer + "\r")
		expect(t, prune.Wait(), 0)
		if _, err := os.Stat(worktree); (err == nil) != (answer == "") {
			t.Errorf("after the answer %q, the worktree gives: %v", answer, err)
		}
	}
}
