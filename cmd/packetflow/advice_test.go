package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// theOffer is the one command that some output suggests and that begins so.
func theOffer(t *testing.T, output, beginning string) string {
	t.Helper()
	quoted := regexp.QuoteMeta(beginning)
	var commands []string
	for _, found := range regexp.MustCompile("`("+quoted+"[^`]*)`|  ("+quoted+".*)").FindAllStringSubmatch(output, -1) {
		commands = append(commands, found[1]+found[2])
	}
	if len(slices.Compact(commands)) != 1 {
		t.Fatalf("want one offer of %q:\n%s", beginning, output)
	}
	return commands[0]
}

// pasted gives a line to a real shell, or to a session if it is for one, and returns all that is printed.
func pasted(w *world.World, inSession bool, line string) (string, error) {
	cmd := w.Command()
	if !inSession {
		cmd = exec.Command("/bin/sh")
		cmd.Dir, cmd.Env = w.Repo, w.Env
		line = "packetflow() { '" + w.Binary + "' \"$@\"; }\n" + line
	}
	cmd.Stdin = strings.NewReader(line + "\n")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestAdviceWorksAsPrinted(t *testing.T) {
	t.Parallel()
	shared := world.New(t, world.Options{Script: func(model.Request) model.Reply { return model.Reply{Text: "Done."} }})
	workflow(shared, "three", "prompt = 'One: {{.inputs.task}}'"+then("two")+"prompt = 'Two.'"+then("edit")+
		"allow_write = true\n"+shell("true"))
	workflow(shared, "gated",
		"allow_write = true\n"+shell("echo made >made.txt")+then("ask")+"prompt = 'One.'"+then("more")+"prompt = 'Two.'")
	const task = "task=it's \"$HOME\" & `id`"
	paste := func(t *testing.T, inSession bool, line string) string {
		t.Helper()
		out, err := pasted(shared, inSession, line)
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		return out
	}

	for program, inSession := range map[string]bool{"packetflow ": false, "/": true} {
		w := shared.For(t)
		expect(t, w.Run(onBox("three", task, "--sync", "--budget", "100")...), 1)
		id := world.JSON[api.Run](w, "workflows", "last").ID
		// A session takes the shell's spelling too.
		shown := paste(t, inSession, "packetflow workflows show last")
		_, _ = pasted(w, inSession, theOffer(t, shown, program+"workflows resume"))
		if run := world.JSON[api.Run](w, "workflows", id); run.Stats.Agents.Completed < 2 {
			t.Fatalf("the offered resume got no further: %+v", run)
		}

		w.OK("workflows", "resume", id, "--budget", "0")
		w.OK("workflows", "prune", id, "--yes", "--force")
		if shown := paste(t, inSession, program+"workflows show "+id); strings.Contains(shown, program+"workflows ") {
			t.Errorf("a pruned run is offered:\n%s", shown)
		}
		refusal, _ := pasted(w, inSession, program+"workflows resume "+id)
		paste(t, inSession, theOffer(t, refusal, program+"workflows run"))
		anew := world.JSON[api.Run](w, "workflows", "last")
		if anew.ID == id || anew.Computer != world.Computer || !anew.Synced || anew.Stats.Agents.Cached != 2 {
			t.Errorf("%s\ngave %+v", refusal, anew)
		}
	}

	t.Run("prune says who needs an ended run", func(t *testing.T) {
		w := shared.For(t)
		first := world.JSON[api.Run](w, onBox("gated", "--budget", "100")...)
		w.Write("wait.js", `export const meta = {name: "wait", description: "Pauses."}; throw new Error("later")`)
		paused := world.JSON[api.Run](w, onBox("./wait.js", "--reuse", first.ID)...)
		expect(t, w.Run("workflows", "prune", first.ID), 0, "run "+paused.ID+" builds on it")

		w.OK("workflows", "stop", paused.ID)
		w.OK("workflows", "prune", first.ID, "--yes", "--force")
		shown := w.OK("workflows", "show", first.ID).Stdout
		if strings.Contains(shown, "workflows resume") {
			t.Errorf("a pruned run is offered a resume:\n%s", shown)
		}
		paste(t, false, theOffer(t, shown, "packetflow workflows run"))
	})

	t.Run("a table for no computer", func(t *testing.T) {
		w := shared.For(t)
		config := readFile(t, w.State, "config.toml")
		w.Write(filepath.Join(w.State, "config.toml"), config+"[computers.gpubox]\n[computers.NAME]\n[computers.gpu-box]\n")
		expectCheck(t, world.JSON[api.Diagnosis](w, "doctor"), "config", jobs.LevelWarn, "did you mean [computers.gpu-box]?")
		workflow(w, "plain", shell("true"))
		expect(t, w.Run("workflows", "run", "plain"), 0, "computers.gpubox in", "computers.NAME in")

		w.Write(filepath.Join(w.State, "config.toml"), config+"default_model = 'codex'\n")
		expect(t, w.Run("doctor"), 1, "make it the first line")
		w.Write(filepath.Join(w.State, "config.toml"), config)
	})
}
