// Package build compiles packetflow's programs for tests, once per process and
// side by side in one folder, as an installation has them.
package build

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/internal/buildflags"
)

const module = "github.com/packetflow/packetflow"

// Tests may clear their environment or change folder; the compiler needs both.
var (
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
	goTool, _   = exec.LookPath("go")
)

// raced leaves the detector out of gzip, where it has each first hand-off spend a
// minute on packing the deputy. .ci/run has the same flags, so as to share a cache.
var raced = []string{"-race", "-gcflags=compress/...=-race=false"}

var built struct {
	sync.Mutex
	dir   string
	paths map[string]string
}

// Program builds cmd/NAME into dir and returns its path. Under go test -race,
// packetflow and the deputy have the detector too, and so has the local agent.
func Program(dir, name string) (string, error) { return compile(startDir, dir, name, Raced()) }

// compile builds cmd/NAME of the module that holds the folder source.
func compile(source, dir, name string, race bool) (string, error) {
	path := filepath.Join(dir, name)
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path}
	cgo := "0"
	if name == "packetflow-agent" {
		args = append(args, buildflags.Agent...)
	} else if race {
		args = append(args, raced...)
		cgo = "1"
	}
	if race && name == "packetflow-deputy" && runtime.GOOS == "linux" {
		// packetflow uploads no program that needs this machine's C library.
		args = append(args, "-ldflags=-s -w -linkmode=external -extldflags=-static")
	}
	cmd := command(source, goTool, append(args, module+"/cmd/"+name)...)
	cmd.Env = append(cmd.Env, "CGO_ENABLED="+cgo, "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// Agent returns the path of packetflow-agent.
func Agent(t testing.TB) string {
	t.Helper()
	return current(t, "packetflow-agent")
}

// Deputy returns the path of packetflow-deputy, which a test that hands a run off must ask for first.
func Deputy(t testing.TB) string {
	t.Helper()
	return current(t, "packetflow-deputy")
}

// Packetflow returns the path of packetflow, which has the agent beside it.
func Packetflow(t testing.TB) string {
	t.Helper()
	Agent(t)
	return current(t, "packetflow")
}

// Clean removes all that was built. Call it at the end of TestMain.
func Clean() {
	built.Lock()
	defer built.Unlock()
	_ = os.RemoveAll(built.dir)
	built.dir = ""
}

func current(t testing.TB, name string) string {
	t.Helper()
	return once(t, name, func(dir string) (string, error) { return Program(dir, name) })
}

// once returns the path of a program, and the first time has it built in the shared folder.
func once(t testing.TB, name string, build func(dir string) (path string, err error)) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	var err error
	if built.dir == "" {
		built.paths = map[string]string{}
		if built.dir, err = os.MkdirTemp("", "packetflow-build-"); err != nil { //nolint:usetesting // it outlives the test
			t.Fatal(err)
		}
	}
	if built.paths[name] == "" {
		if built.paths[name], err = build(built.dir); err != nil {
			t.Fatal(err)
		}
	}
	return built.paths[name]
}

// command runs in dir, with the environment that the process started with.
func command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, slices.Clip(startEnv)
	return cmd
}
