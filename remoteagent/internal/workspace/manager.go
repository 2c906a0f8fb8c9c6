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
//
// Two kinds of merge live here. Combine joins jobs' commits into one, with no checkout
// (combine*.go). Merge applies a change to the user's own checkout (merge*.go).
package workspace

import (
	"crypto/sha256"
	"fmt"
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
	// self, if set, is the argv that runs the agent again: see GuardWith.
	self []string
	// arbiter, if set, grants all holds, and the fields below are then unused.
	arbiter Arbiter

	locks keyed.Mutex

	mu sync.Mutex
	// busy counts the users of each run and each cache, which Prune must leave alone.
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

// scratch makes a folder for temporary indexes.
func (m *Manager) scratch() (dir string, remove func(), err error) {
	return scratchIn(m.scratchParent())
}

func (m *Manager) scratchParent() string { return filepath.Join(m.state, "scratch") }

func scratchIn(parent string) (dir string, remove func(), err error) {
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

// digest is a short hash of parts, for the name of a file.
func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func branchPrefix(run string) string { return "packetflow/" + run + "/" }
func baseRef(run string) string      { return "refs/packetflow/" + run + "/base" }

func (m *Manager) runDir(run string) string { return filepath.Join(m.state, "work", run) }
