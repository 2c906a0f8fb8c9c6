package main

// The end-to-end tests run the built program in a world of testdata/rig/world.
// What several of their files share is in helpers_*_test.go.

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/testdata/rig/build"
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
