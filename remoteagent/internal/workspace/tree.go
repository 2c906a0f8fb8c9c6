package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// tree is the record of a worktree or a synced copy.
type tree struct {
	git.Layout
	Run  string `json:"run"`
	Name string `json:"name"`
	// Branch is empty for a throwaway copy. Head is the last commit that the
	// agent checked out or made here.
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head"`
	// Base is set if the work here began in another run or another job, and is the base of that work.
	Base string `json:"base,omitempty"`
	// Start and Conflicted are those of the jobs.Start that it was made for, if any.
	Start      string `json:"start,omitempty"`
	Conflicted bool   `json:"conflicted,omitempty"`
	// Installs is set if it had a folder of dependencies at its last commit.
	Installs bool `json:"installs,omitempty"`
	// Successors are the jobs that have taken it over, in order. Branch is the last one's.
	Successors []string `json:"successors,omitempty"`
	// Former are the git folders that it had in the run's older roots.
	Former []string `json:"former,omitempty"`
	// Setup is the project's setup command, until it has succeeded.
	Setup string `json:"setup,omitempty"`
	// Foreign are the paths that were linked, copied or made by setup.
	Foreign names `json:"foreign,omitempty"`
	// Linked are the targets of those links.
	Linked []string `json:"linked,omitempty"`
	// Ready is when setup had succeeded. A foreign file that is newer is a job's.
	Ready time.Time `json:"ready,omitzero"`
	// Turn is the job that has the shared worktree, until its work is committed.
	Turn string `json:"turn,omitempty"`
	// Checks are the commands that judge the work done here.
	Checks []string `json:"checks,omitempty"`
	// GitConfig is what a job's git gets in GIT_CONFIG_PARAMETERS.
	GitConfig string `json:"git_config,omitempty"`
	// Sources are the tops of the checkouts that this one stands in for.
	Sources []string `json:"sources,omitempty"`
	// Filtering is set if a worktree has a git filter set up.
	Filtering bool `json:"filtering,omitempty"`
	// Filters say how a synced copy got the files that have a git filter.
	Filters jobs.Filters `json:"filters,omitzero"`
}

func (m *Manager) treePath(run, name string) string {
	return filepath.Join(m.runDir(run), name+".json")
}

func (m *Manager) storeTree(t *tree) error {
	if t.Setup == "" && t.Ready.IsZero() {
		t.Ready = time.Now()
	}
	return store(m.treePath(t.Run, t.Name), t)
}

func (m *Manager) repo(t *tree) git.Repo { return git.At(m.env(), t.Layout) }

func (m *Manager) loadTree(run, name string) (*tree, error) { return load[tree](m.treePath(run, name)) }

// treeAt returns the tree that holds dir, or nil for any other folder.
func (m *Manager) treeAt(dir string) *tree {
	rel, ok := within(filepath.Join(m.state, "work"), dir)
	parts := strings.Split(rel, string(filepath.Separator))
	if !ok || len(parts) < 3 {
		return nil
	}
	t, _ := m.loadTree(parts[0], parts[1]) // without its record it is a folder like any other
	return t
}

// addTree makes a worktree at a commit, ready for a job but for its setup.
func (m *Manager) addTree(ctx context.Context, r *run, name, branch, commit string, notice func(string)) (*tree, error) {
	// The folder keeps the project's name, which some tools depend on.
	top := filepath.Join(m.runDir(r.Name), name, filepath.Base(r.Root.Top))
	t := &tree{
		Layout: git.Layout{Top: top, Prefix: r.Root.Prefix, CommonDir: r.Root.CommonDir},
		Run:    r.Name, Name: name, Branch: branch, Head: commit, Setup: r.Settings.Setup, Sources: []string{r.Root.Top},
	}
	if exists(m.treePath(r.Name, name)) {
		return nil, fmt.Errorf("the worktree %s exists already", top)
	}
	if synced := m.treeAt(r.Root.Top); synced != nil {
		t.Sources = append(t.Sources, synced.Sources...)
		t.Linked = synced.Linked
	}
	err := m.register(ctx, r, t)
	if err == nil {
		err = m.fill(ctx, r, t, notice)
	}
	if err != nil {
		ctx = context.WithoutCancel(ctx)
		_ = m.removeTree(ctx, t)
		if branch != "" {
			_ = git.Store(m.env(), t.CommonDir).Run(ctx, "update-ref", "-d", "refs/heads/"+branch, commit)
		}
		return nil, fmt.Errorf("cannot make a worktree of %s: %w", r.Root.Top, err)
	}
	return t, nil
}

// register tells git of an empty worktree. Git reads every worktree's files
// to do so and trips over half-written ones, so this short step takes turns.
// It tries again in case another program is adding one too.
func (m *Manager) register(ctx context.Context, r *run, t *tree) error {
	unlock, err := m.lock(ctx, t.CommonDir)
	if err != nil {
		return err
	}
	defer unlock()
	args := []string{"worktree", "add", "--force", "--no-checkout", "--detach", t.Top, t.Head}
	if t.Branch != "" {
		args = []string{"worktree", "add", "--force", "--no-checkout", "-B", t.Branch, t.Top, t.Head}
	}
	for pause := 20 * time.Millisecond; ; pause *= 4 {
		// Only a crash leaves a folder with no record, and no job has worked in it.
		if err := removeAll(t.Top); err != nil {
			return err
		}
		err := git.At(m.env(), r.Root).Run(ctx, args...)
		if err == nil {
			break
		}
		if ctx.Err() != nil || pause > 100*time.Millisecond {
			return err
		}
		time.Sleep(pause)
	}
	link, err := os.ReadFile(filepath.Join(t.Top, ".git"))
	if err != nil {
		return err
	}
	t.GitDir = strings.TrimSuffix(strings.TrimPrefix(string(link), "gitdir: "), "\n")
	if !filepath.IsAbs(t.GitDir) {
		t.GitDir = filepath.Join(t.Top, t.GitDir)
	}
	return nil
}

// fill gives a registered worktree its files, and stores its record.
func (m *Manager) fill(ctx context.Context, r *run, t *tree, notice func(string)) error {
	repo := m.repo(t)
	root := git.At(m.env(), r.Root)
	if err := m.checkOut(ctx, r, t, notice); err != nil {
		return err
	}
	if err := ensureDir(ctx, root, t.Dir()); err != nil {
		return err
	}
	fillLFS(ctx, repo, notice)
	if !r.plainAt(t.Head) {
		if err := m.fillSubmodules(ctx, repo, root.Top, notice); err != nil {
			return err
		}
	}
	if err := m.furnish(ctx, t, root.Dir(), r.Settings, notice); err != nil {
		return err
	}
	if err := m.hideForeign(ctx, t); err != nil {
		return err
	}
	return m.storeTree(t)
}

// reset puts t's files and branch at a commit. The caller stores t.
func (o *opening) reset(ctx context.Context, t *tree, commit string) error {
	repo := o.repo(t)
	if err := repo.Run(ctx, "reset", "--quiet", "--hard", commit, "--"); err != nil {
		return err
	}
	t.Head = commit
	fillLFS(ctx, repo, o.notice)
	return nil
}

// ensureDir makes the counterpart of root's folder, which git leaves out when
// it is empty. If git ignores it, a copy would be empty however full it is.
func ensureDir(ctx context.Context, root git.Repo, dir string) error {
	if exists(dir) {
		return nil
	}
	if err := checkNotIgnored(ctx, root); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o777)
}

func checkNotIgnored(ctx context.Context, root git.Repo) error {
	if root.Prefix != "" && root.Env("GIT_LITERAL_PATHSPECS=0").Run(ctx, "check-ignore", "--quiet", "--", "./"+root.Prefix) == nil {
		return jobs.Errorf(jobs.CodeInvalid, "the repository at %s ignores %s: run `git init` there", root.Top, root.Dir())
	}
	return nil
}

// removeTree deletes a tree and git's note of it, and leaves its branch.
func (m *Manager) removeTree(ctx context.Context, t *tree) error {
	if err := removeAll(filepath.Join(m.runDir(t.Run), t.Name)); err != nil {
		return err
	}
	unlock, err := m.lock(ctx, t.CommonDir)
	if err != nil {
		return err
	}
	defer unlock()
	// After `git worktree prune` the name may have passed to another worktree.
	for _, gitDir := range append(t.Former, t.GitDir) {
		owner, _ := os.ReadFile(filepath.Join(gitDir, "gitdir"))
		if gitDir != "" && strings.Contains(string(owner), filepath.Join(t.Run, t.Name)+"/") {
			err = errors.Join(err, os.RemoveAll(gitDir))
		}
	}
	return errors.Join(err, os.RemoveAll(m.treePath(t.Run, t.Name)))
}

// checkOut fills a new worktree, with the root's filters. It fails if one of
// them fails there, since the job would then edit other text than the user's.
func (m *Manager) checkOut(ctx context.Context, r *run, t *tree, notice func(string)) (err error) {
	repo, commit := m.repo(t), t.Head
	var settings git.Settings
	if !r.plainAt(commit) {
		settings, err = repo.Settings(ctx)
		t.Filtering = len(settings.Filters()) > 0
	}
	if err == nil {
		err = lendKeys(settings, r.Root, repo.GitDir)
	}
	if err == nil {
		err = writeFiles(ctx, repo, commit)
	}
	if err == nil && commit == r.Base {
		differing := r.Seen.differing(repo.Top)
		repo.Git = repo.Strict(settings, settings.Filters()...)
		err = m.tryFilters(ctx, repo, differing)
		tellOfDiffering(differing, notice)
	}
	if failure := failedFilter(err); failure != "" {
		return jobs.Errorf(jobs.CodeInvalid, "%s. A worktree has no ignored files and another git folder: "+
			"give the filter's program and key by their absolute paths", failure)
	}
	return err
}

// writeFiles gives repo the index and the files of a commit, on several cores.
func writeFiles(ctx context.Context, repo git.Repo, commit string) error {
	workers := fmt.Sprint("checkout.workers=", min(runtime.NumCPU(), 4)) // git before 2.32 ignores it
	return repo.Config(workers).Run(ctx, "read-tree", "--reset", "-u", commit)
}

// tryFilters checks files out once more, aside. It reports only a filter's failure.
func (m *Manager) tryFilters(ctx context.Context, repo git.Repo, files []string) error {
	if len(files) == 0 {
		return nil
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	if _, err := repo.Render(ctx, dir, files); failedFilter(err) != "" {
		return err
	}
	return ctx.Err()
}
