package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A worktree shares its stash, branches, hooks and config with the user's
// checkout, so a job may not write its git folder. While a job writes there, the
// worktree's .git names another one instead: a repository of the job's own, which
// reads the root's objects and settings and has a copy of its refs.
//
// The agent's git never takes that for its repository. It goes on with the real
// git folder, and reads only data from the job's: see jobgit_back.go.

// jobGitDir lies beside the worktree, and goes with it.
func (t *tree) jobGitDir() string { return filepath.Join(filepath.Dir(t.Top), ".job-git") }

// lentMark is a file that says that jobGitDir is in use. It is made when that folder is
// ready, and removed when the work done with it is committed.
func (t *tree) lentMark() string { return filepath.Join(t.GitDir, "packetflow-lent") }

// lendGit gives a job that writes in a worktree its own git folder. Jobs that share
// a worktree share that too. Without one the job can still do all but stage and commit.
func (o *opening) lendGit(ctx context.Context) {
	if !o.lease.Place.Writable || o.spec.Workspace.Mode == jobs.ModeCheckout || !o.runsCommands() {
		return
	}
	t := o.treeAt(o.lease.Place.Roots[0])
	if t == nil {
		return
	}
	o.tellOfCommit(t)
	if err := o.linkJobGit(ctx, t); err != nil {
		o.notice("git can show changes in this job, but cannot stage, stash or commit them: " + err.Error())
		return
	}
	o.lease.Place.GitDir, o.lease.SetupPlace.GitDir = t.jobGitDir(), t.jobGitDir()
}

func (o *opening) linkJobGit(ctx context.Context, t *tree) error {
	dir := t.jobGitDir()
	unlock, err := o.lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	if !exists(t.lentMark()) {
		stash, err := o.earlierStash(ctx, t)
		if err != nil {
			return err
		}
		if err := o.makeJobGit(ctx, t, stash); err != nil {
			return err
		}
		if err := errors.Join(store(t.borrowerPath(), borrower{o.spec.ID, stash}), os.WriteFile(t.lentMark(), nil, 0o666)); err != nil {
			return err
		}
	}
	return tie(t.Top, dir)
}

// tie points the .git file of the worktree at top to gitDir, whatever a job has made of it.
// The file is replaced by a rename, since `git worktree prune` drops a worktree that it finds without one.
func tie(top, gitDir string) error {
	path := filepath.Join(top, ".git")
	link := "gitdir: " + gitDir + "\n"
	if fileHolds(path, link) {
		return nil
	}
	if info, err := os.Stat(top); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(top, info.Mode()|0o700) // or else the rename fails
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	fresh := filepath.Join(filepath.Dir(top), ".git-"+rand.Text())
	if err := os.WriteFile(fresh, []byte(link), 0o666); err != nil {
		return err
	}
	defer os.Remove(fresh)
	return os.Rename(fresh, path)
}

// makeJobGit sets the job's git folder to the state of the worktree's real one.
func (m *Manager) makeJobGit(ctx context.Context, t *tree, stash []string) error {
	repo, dir := m.repo(t), t.jobGitDir()
	if err := clearJobGit(dir); err != nil {
		return err
	}
	files, err := refFiles(ctx, repo, t)
	if err != nil {
		return err
	}
	maps.Copy(files, stashFiles(stash))
	files["config"] = jobConfig(t, repo.OlderThan(ctx, 2, 22))
	files["objects/info/alternates"] = filepath.Join(t.CommonDir, "objects") + "\n"
	copied := map[string]string{
		"shallow": t.CommonDir, "info/exclude": t.CommonDir, "info/attributes": t.CommonDir, "info/sparse-checkout": t.GitDir,
	}
	for name, from := range copied {
		if text, err := os.ReadFile(filepath.Join(from, name)); err == nil {
			files[name] = string(text)
		}
	}
	files["info/exclude"] += "\n" + ignoreRules(t.Foreign)
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, "refs"), 0o777); err != nil {
		return err
	}
	if _, err := repo.Scratch(dir); err != nil || !t.Filtering { // it copies the index
		return err
	}
	return lendFilters(ctx, repo, git.At(m.env(), git.Layout{Top: t.Top, GitDir: dir, CommonDir: dir}))
}

// clearJobGit leaves nothing of an earlier job's that the agent would write
// through. It keeps the git folders of repositories that may lie in the worktree.
func clearJobGit(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != "modules" && entry.Name() != "worktrees" {
			err = errors.Join(err, removeAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// refFiles returns the files that give a git folder the root's refs, but for its stash.
func refFiles(ctx context.Context, repo git.Repo, t *tree) (map[string]string, error) {
	list, err := repo.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"HEAD": t.Head + "\n"}
	if t.Branch != "" {
		files["HEAD"] = "ref: refs/heads/" + t.Branch + "\n"
	}
	var packed strings.Builder
	for line := range strings.SplitSeq(list, "\n") {
		fields := strings.Split(line, " ")
		switch {
		case len(fields) != 3 || fields[1] == "refs/stash":
		case fields[2] != "":
			files[fields[1]] = "ref: " + fields[2] + "\n"
		default:
			packed.WriteString(fields[0] + " " + fields[1] + "\n")
		}
	}
	files["packed-refs"] = packed.String()
	return files, nil
}

// jobConfig reads the user's settings, and then overrides those that would stop
// a commit or that jobgit_back.go relies on. The identity goes under [author] and [committer],
// which leaves user.name to other programs. Git before 2.22 knows only [user].
func jobConfig(t *tree, oldGit bool) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	lines := []string{
		"[include]",
		`path = "` + quote(filepath.Join(t.CommonDir, "config")) + `"`,
		`path = "` + quote(filepath.Join(t.GitDir, "config.worktree")) + `"`,
		"[core]", "bare = false", "logAllRefUpdates = true", "splitIndex = false",
		"[commit]", "gpgSign = false",
		"[gc]", "auto = 0",
		"[maintenance]", "auto = false",
	}
	identities := []string{"[author]", "[committer]"}
	if oldGit {
		identities = []string{"[user]"}
	}
	for _, section := range identities {
		lines = append(lines, section, "name = packetflow", "email = packetflow@localhost")
	}
	format := []string{"[core]", "repositoryFormatVersion = 0"}
	if len(t.Head) == 64 {
		format = []string{"[core]", "repositoryFormatVersion = 1", "[extensions]", "objectFormat = sha256"}
	}
	return strings.Join(slices.Concat(lines, format), "\n") + "\n"
}
