package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestMain(m *testing.M) {
	code := m.Run()
	build.Clean()
	os.Exit(code)
}

// laptop makes this process's environment that of a fresh world.
func laptop(t *testing.T, opts world.Options) *world.World {
	opts.NoBox = true
	w := world.New(t, opts)
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	for _, pair := range w.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return w
}

// screen calls seen with all that was printed so far.
type screen struct {
	text string
	seen func(string)
}

func (s *screen) Write(data []byte) (int, error) {
	s.text += string(data)
	s.seen(s.text)
	return len(data), nil
}

func play(t *testing.T, w *world.World, d *demo, wants ...string) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	out := &screen{seen: func(text string) {
		if strings.Contains(text, "packetflow doctor") {
			interrupt()
		}
	}}
	d.out, d.bin = out, filepath.Dir(w.Binary)
	if err := d.run(ctx); err != nil {
		t.Fatalf("%v\n%s", err, out.text)
	}
	rest := out.text
	for _, want := range wants {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order:\n%s", want, out.text)
		}
	}
	if left := world.Processes(w.Home, d.server.Home); len(left) > 0 {
		t.Errorf("processes were left: %v", left)
	}
	if _, err := os.Stat(d.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s was left: %v", d.dir, err)
	}
}

func TestARunFinishesWithTheControllerKilledAndNothingIsLeft(t *testing.T) {
	play(t, laptop(t, world.Options{Deputy: true}), &demo{keep: true},
		"Added gpu-box", "11 lines  tests/run.sh", "inspect completed",
		"uploading the deputy", "safe to shut", "$ kill -KILL", "phone: ", "completed", "workflows attach last",
		"✗ [change] verify mend", "✓ [change] verify mend (attempt 2)", "mend completed",
		"+\t\ttr '[:upper:]' '[:lower:]' | tr -s ' ' '-'", "export PACKETFLOW_HOME=", "Cleaned up.")
}

func TestReviewUsesTheUsersOwnModel(t *testing.T) {
	w := laptop(t, world.Options{Script: func(r model.Request) model.Reply {
		if r.Turn == 0 {
			return model.Reply{Calls: []model.Call{model.Tool("read_file", map[string]string{"path": "lib/slug.sh"})}}
		}
		return model.Reply{Text: "I read: " + r.Results[0].Text}
	}})
	play(t, w, &demo{review: true}, "scripted/model", "I read:", "tr ' ' '-'", "review completed", "Cleaned up.")
}
