// Package workspace gives each job its folder, and does all of the agent's
// git work: bases, worktrees, synced copies, and work that moves in or out.
//
// It keeps these under the agent's state folder:
//
//	work/RUN/.run.json      the run's repository and base
//	work/RUN/JOB/PROJECT    a worktree; JOB may be "shared", "synced" or "synced-KEY"
//	work/RUN/JOB/.job-git   the git folder that a job there may write
//	work/RUN/JOB.json       what is known of it, out of the job's reach
//	work/RUN/JOB.json.outputs  says which of its files are yet to join a job's outputs
//	reserved/RUN.json       says that the run is not over
//	applied/KEY.json        the commits that were applied to one checkout
//	objects/KEY             the objects of one project's syncs
//	origins/KEY.json        a cache for Describe
package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/keyed"
)

// Manager owns the worktrees and synced copies under one state folder.
type Manager struct {
	state string
	env   func() []string
	// self, if set, is the argv that runs the agent again.
	self []string
	// arbiter, if set, keeps the locks and busy in place of this Manager.
	arbiter Arbiter

	locks keyed.Mutex

	mu sync.Mutex
	// busy counts the open leases of each run, which Prune must leave alone.
	busy map[string]int
}

var _ jobs.Repos = (*Manager)(nil)

// New returns a Manager. env gives the environment that git runs in.
func New(stateDir string, env func() []string) *Manager {
	if resolved, err := filepath.EvalSymlinks(stateDir); err == nil {
		stateDir = resolved
	}
	return &Manager{state: stateDir, env: env, busy: map[string]int{}}
}

// lock waits for the named lock. unlock may be called more than once.
func (m *Manager) lock(ctx context.Context, name string) (unlock func(), err error) {
	if m.arbiter != nil {
		return m.arbiter(ctx, Hold{Name: name})
	}
	return m.locks.LockContext(ctx, name)
}

// use keeps Prune away from a run or a cache until done is called.
func (m *Manager) use(run string) (done func()) {
	if m.arbiter != nil {
		return m.useThere(run)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.busy[run]++
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.busy[run]--; m.busy[run] == 0 {
			delete(m.busy, run)
		}
	})
}

func (m *Manager) inUse(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.busy[name] > 0
}

// scratch makes a folder for temporary indexes.
func (m *Manager) scratch() (dir string, remove func(), err error) {
	parent := filepath.Join(m.state, "scratch")
	if err = os.MkdirAll(parent, 0o700); err == nil {
		dir, err = os.MkdirTemp(parent, "")
	}
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

// The names of a run's folders that belong to no one job.
const (
	sharedName = "shared"
	syncedName = "synced"
)

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]|^-`)

// safeName turns an id into a part of a path or a branch name. Usual ids stay
// as they are, and no two give the same name.
func safeName(id string) string {
	name := unsafeInName().ReplaceAllString(id, "_")
	if name == id && id != "" && len(id) <= 100 && id != sharedName && id != syncedName {
		return id
	}
	return fmt.Sprintf("%.80s-%s", "_"+name, digest(id))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func branchPrefix(run string) string { return "packetflow/" + run + "/" }
func baseRef(run string) string      { return "refs/packetflow/" + run + "/base" }

func (m *Manager) runDir(run string) string { return filepath.Join(m.state, "work", run) }

// load reads a record, which is nil if there is none.
func load[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var record T
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return &record, nil
}

// store replaces a record in one step.
func store(path string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// within returns path relative to dir, if it is dir or lies below it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// removeAll also removes read-only folders, such as Go's module cache makes.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// some names the first few of a list, for a message.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
