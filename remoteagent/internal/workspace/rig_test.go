package workspace

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

// computer is an agent's Manager and a user's home. The agent's git has no
// identity, and variables that would aim a careless git elsewhere.
type computer struct {
	*Manager
	t    testing.TB
	home string
	env  []string

	mu      sync.Mutex
	notices []string
}

func newComputer(t testing.TB) *computer {
	t.Helper()
	rig.Need(t, "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &computer{t: t, home: home, env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	c.restart()
	return c
}

func (c *computer) restart() {
	c.Manager = New(filepath.Join(c.home, "state"), func() []string {
		return append(slices.Clone(c.env), "GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere/index")
	})
}

// useOldestGit gives the user and the agent the oldest git that packetflow supports.
func (c *computer) useOldestGit() {
	c.t.Helper()
	_, noGit := exec.LookPath("oldest-git")
	_, noMamba := exec.LookPath("micromamba")
	if noGit != nil && noMamba != nil {
		c.t.Skip("only conda-forge has so old a git, and micromamba is not installed")
	}
	must(c.t, os.Symlink(rig.Need(c.t, "oldest-git"), filepath.Join(c.folder("bin"), "git")))
	c.env = append(c.env, "PATH="+c.folder("bin")+":"+os.Getenv("PATH"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func mentions(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from:\n%s", want, text)
	}
}

func refused(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", want)
	}
	mentions(t, err.Error(), want)
}

// sh runs a script as the user, and returns its trimmed output.
func (c *computer) sh(dir, script string, env ...string) string {
	c.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = slices.Concat(c.env, env, []string{
		"GIT_AUTHOR_NAME=user", "GIT_AUTHOR_EMAIL=user@example.com", "GIT_COMMITTER_NAME=user", "GIT_COMMITTER_EMAIL=user@example.com",
	})
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// project makes a repository whose first commit holds what script writes.
func (c *computer) project(script string) string {
	c.t.Helper()
	dir := c.folder("my projét")
	c.sh(dir, "git init -q; git symbolic-ref HEAD refs/heads/main\n"+script+"\ngit add -A; git commit -qm first")
	return dir
}

func (c *computer) folder(name string) string {
	dir := filepath.Join(c.home, name)
	must(c.t, os.MkdirAll(dir, 0o777))
	return dir
}

func (c *computer) clone(from, options string) string {
	c.t.Helper()
	dir := c.folder("clone")
	c.sh(dir, `git clone -q `+options+` "file://$FROM" .`, "FROM="+from)
	return dir
}

// state is all that a user would notice changing in a checkout.
func (c *computer) state(dir string) string {
	c.t.Helper()
	return c.sh(dir, `export GIT_OPTIONAL_LOCKS=0; cksum .git/index .git/HEAD; git rev-parse -q --verify HEAD || true; git stash list
		find . -name .git -prune -o -type f -exec cksum {} + | sort`)
}

func (c *computer) notice(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notices = append(c.notices, text)
}

func (c *computer) heard() string { return strings.Join(c.notices, "\n") }

func specOf(root, job string, mode jobs.Mode) jobs.Spec {
	return jobs.Spec{
		ID: job, Run: "wf_1", Workspace: jobs.Workspace{Root: root, Mode: mode}, Permissions: jobs.Permissions{Shell: jobs.Allow},
	}
}

// start opens a lease and runs its setup, as the daemon does.
func (c *computer) start(spec jobs.Spec) *Lease {
	c.t.Helper()
	lease, err := c.Open(c.t.Context(), spec, c.notice)
	must(c.t, err)
	if lease.Setup != "" {
		c.sh(lease.SetupPlace.Dir, lease.Setup, lease.SetupPlace.Env...)
		must(c.t, lease.SetupDone(c.t.Context()))
	}
	return lease
}

// job runs a script as a whole job.
func (c *computer) job(spec jobs.Spec, script string) (string, *jobs.Change) {
	c.t.Helper()
	lease := c.start(spec)
	out := c.sh(lease.Place.Dir, script, lease.Place.Env...)
	change, err := lease.Close(c.t.Context())
	must(c.t, err)
	return out, change
}

func (c *computer) write(root, job, script string) jobs.Change {
	c.t.Helper()
	_, change := c.job(specOf(root, job, jobs.ModeWorktree), script)
	return *change
}

func (c *computer) files(root string, change jobs.Change) string {
	c.t.Helper()
	return strings.Join(strings.Fields(c.sh(root, "git diff --no-renames --name-status "+change.Base+" "+change.Commit)), " ")
}

// syncTo makes the calls that the controller makes for --sync.
func (c *computer) syncTo(there *computer, dir, root, run string) (copy string, sent int) {
	c.t.Helper()
	ctx := c.t.Context()
	s, err := c.Snapshot(ctx, dir)
	must(c.t, err)
	s = overTheLink(c.t, s)
	req := jobs.Pack{Dir: dir, Want: []string{s.Work, s.Index}, Shallow: s.Shallow, Tags: s.Tags}
	for _, ref := range s.Refs {
		req.Want = append(req.Want, ref.Commit)
	}
	req.Have, err = there.Holds(ctx, jobs.Probe{Root: root, Project: s.Project, Lines: s.Lines})
	must(c.t, err)
	var pack bytes.Buffer
	must(c.t, c.Pack(ctx, req, &pack))
	sent = pack.Len()
	restored, err := there.Restore(ctx, jobs.Restore{Run: run, Root: root, Snapshot: s}, &pack)
	must(c.t, err)
	there.notices = slices.Concat(there.notices, s.Notices, restored.Notices)
	return restored.Root, sent
}

// overTheLink is what is left of a value once it has been JSON.
func overTheLink[T any](t testing.TB, sent T) (received T) {
	data, err := json.Marshal(sent)
	must(t, err)
	must(t, json.Unmarshal(data, &received))
	return received
}

// applyFrom merges a change of there's into dir.
func (c *computer) applyFrom(there *computer, root, dir string, change jobs.Change) (jobs.Merged, error) {
	c.t.Helper()
	ctx := c.t.Context()
	line, err := c.Holds(ctx, jobs.Probe{Root: dir, Sample: true})
	must(c.t, err)
	have, err := c.Holds(ctx, jobs.Probe{Root: dir, Lines: [][]string{{change.Base}, {change.Commit}}})
	must(c.t, err)
	var pack bytes.Buffer
	must(c.t, there.Pack(ctx, jobs.Pack{Dir: root, Want: []string{change.Commit}, Base: change.Base, Have: append(line, have...)}, &pack))
	return c.Merge(ctx, jobs.Merge{Dir: dir, Run: "wf_1", Job: "j1", Base: change.Base, Commit: change.Commit}, &pack)
}

// lose runs a script as a job whose agent then dies.
func (c *computer) lose(spec jobs.Spec, script string) *Lease {
	c.t.Helper()
	lease := c.start(spec)
	c.sh(lease.Place.Dir, script)
	c.restart()
	return lease
}
