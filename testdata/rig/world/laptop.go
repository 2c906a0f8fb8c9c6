package world

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/packetflow/packetflow/controller/api"
)

// SecondLaptop is another laptop of the same user, with a home, a controller
// and a clone of its own. It starts with this one's configuration and computers.
func (w *World) SecondLaptop() *World {
	w.t.Helper()
	other := *w
	other.Home = w.Home + "2"
	other.Disk = nil
	other.Env = nil
	other.State, other.Repo = filepath.Join(other.Home, ".packetflow"), filepath.Join(other.Home, "project")
	for _, pair := range w.Env {
		other.Env = append(other.Env, strings.ReplaceAll(pair, w.Home, other.Home))
	}
	for _, name := range []string{"config.toml", "computers.json"} {
		text, err := os.ReadFile(filepath.Join(w.State, name))
		w.must(err)
		other.Write(filepath.Join(other.State, name), string(text))
	}
	w.Git(w.Repo, "clone", "--quiet", "--no-hardlinks", ".", other.Repo)

	// gpu-box ends with the first laptop, which may still be using it.
	alone := other
	alone.Box, alone.Link = nil, nil
	w.t.Cleanup(alone.end)
	return &other
}

// Freeze halts the controller, as a closed lid does, until thaw or the end of
// the test. Meanwhile every command waits.
func (w *World) Freeze() (thaw func()) {
	w.t.Helper()
	pid := JSON[api.Controller](w, "controller", "status").PID
	if pid <= 1 {
		w.t.Fatal("there is no controller to freeze")
	}
	w.must(syscall.Kill(pid, syscall.SIGSTOP))
	thaw = sync.OnceFunc(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	w.t.Cleanup(thaw)
	return thaw
}
