package world

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
)

// Result is how a command ended. Code is -1 after a signal.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.Code, r.Stdout, r.Stderr)
}

// Command is packetflow with these arguments, in Repo, not yet started.
func (w *World) Command(args ...string) *exec.Cmd {
	argv := append([]string{w.Binary}, args...)
	if w.Disk != nil {
		argv = w.Disk.enter(w.Repo, argv)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = w.Repo, slices.Clone(w.Env)
	return cmd
}

// Run runs packetflow to its end, whatever its exit code.
func (w *World) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// OK runs packetflow, and fails the test unless it exits with 0.
func (w *World) OK(args ...string) Result {
	w.t.Helper()
	result := w.Run(args...)
	if result.Code != 0 {
		w.t.Fatalf("packetflow %s: %v", strings.Join(args, " "), result)
	}
	return result
}

// JSON runs packetflow with --json, and decodes the one value that it must
// print. A run that fails is a value too; an error with no run fails the test.
func JSON[T any](w *World, args ...string) (value T) {
	w.t.Helper()
	result := w.Run(append([]string{"--json"}, args...)...)
	var refusal struct{ Code string }
	_ = json.Unmarshal([]byte(result.Stdout), &refusal)
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil || refusal.Code != "" {
		w.t.Fatalf("packetflow --json %s: %v\n%v", strings.Join(args, " "), err, result)
	}
	return value
}

// Await shows a run until done reports true of it, and returns it then.
func (w *World) Await(ref, what string, done func(api.Run) bool) (run api.Run) {
	w.t.Helper()
	rig.Eventually(w.t, what, func() bool {
		result := w.Run("workflows", "show", "--json", ref)
		run = api.Run{}
		return result.Code == 0 && json.Unmarshal([]byte(result.Stdout), &run) == nil && done(run)
	})
	return run
}
