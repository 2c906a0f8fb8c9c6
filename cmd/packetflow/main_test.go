package main

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for daemons, so more of them than there are cores fit side by side.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))) // the command line is read later, and wins
	code := m.Run()
	build.Clean()
	os.Exit(code)
}

// TestTranscripts runs each script of testdata/e2e in a world of its own, in
// the laptop's checkout. A script's files under project/ are committed there
// and cloned to gpu-box; the others lie in $WORK.
func TestTranscripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/e2e",
		Setup: func(env *testscript.Env) error {
			opts := world.Options{Script: obedient}
			if _, err := os.Stat(filepath.Join(env.WorkDir, "project")); err == nil {
				opts.Project = os.DirFS(filepath.Join(env.WorkDir, "project"))
			}
			w := world.New(env.T().(testing.TB), opts)
			env.Cd = w.Repo
			env.Vars = append(slices.Clone(w.Env), "WORK="+env.WorkDir, "ROOT="+w.Root, "BOX_HOME="+w.Box.Home,
				"BOX="+w.Box.User+"@"+w.Box.Host, "PORT="+strconv.Itoa(w.Box.Port), "IDENTITY="+w.Box.Identity,
				"FINGERPRINT="+w.Box.Fingerprint, "SSH_CONFIG="+w.SSHConfig)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"packetflow": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, false, append([]string{"0", "packetflow"}, args...))
			},
			"exits":   exits,
			"json":    checkJSON,
			"capture": capture,
		},
	})
}

// exits CODE PROGRAM ARGS... runs a program that must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH VALUE [PATH VALUE...] checks that stdout is one JSON value, with
// each VALUE at its PATH, such as jobs.0.status or jobs.# for a length.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	for pair := range slices.Chunk(args, 2) {
		if got := lookUp(ts, pair[0]); got != pair[1] {
			ts.Fatalf("%s is %s, want %s", pair[0], got, pair[1])
		}
	}
}

// capture NAME PATH sets a variable from the JSON on stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], lookUp(ts, args[1]))
}

func lookUp(ts *testscript.TestScript, path string) string {
	stdout := ts.ReadFile("stdout")
	if !json.Valid([]byte(stdout)) {
		ts.Fatalf("stdout is not exactly one JSON value")
	}
	found := gjson.Get(stdout, path)
	switch {
	case !found.Exists():
		ts.Fatalf("stdout has no %s", path)
	case found.Type == gjson.String:
		return found.Str
	}
	return found.Raw
}

// obedient is the model of these tests. It makes each call that its prompt
// spells as "call TOOL JSON", and then repeats the results. A reviewer reads
// greeting.txt and its environment.
func obedient(r model.Request) model.Reply {
	if r.Turn > 0 {
		var text strings.Builder
		for _, result := range r.Results {
			text.WriteString(result.Text + "\n")
		}
		return model.Reply{Text: text.String()}
	}
	var calls []model.Call
	for _, match := range regexp.MustCompile(`(?m)^call (\w+) (.*)$`).FindAllStringSubmatch(r.Prompt, -1) {
		calls = append(calls, model.Call{Name: match[1], Arguments: match[2]})
	}
	if strings.Contains(r.Prompt, "code reviewers") {
		calls = append(calls, model.Tool("read_file", map[string]string{"path": "greeting.txt"}), model.Tool("shell", map[string]string{"command": "env"}))
	}
	if calls == nil {
		return model.Reply{Text: "You said: " + r.Prompt}
	}
	return model.Reply{Calls: calls}
}

// workflow saves a workflow of one step, whose fields are given, in the project.
func workflow(w *world.World, name, step string) {
	w.Write(".packetcode/workflows/"+name+".toml", "schema_version = 1\n[[phases]]\nname = \"main\"\n[[phases.steps]]\nname = \""+name+"\"\n"+step+"\n")
}

// shell is the fields of a step that runs a command.
func shell(command string) string { return "provider = \"shell\"\nprompt = '''\n" + command + "\n'''" }

func expect(t *testing.T, result world.Result, code int, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%q is missing: %v", want, result)
		}
	}
	if result.Code != code {
		t.Fatalf("want exit code %d: %v", code, result)
	}
}
