package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Describe reports on the repository that holds root, and changes nothing in
// it. It is nil outside a repository, and fails if git cannot read the one there.
func (m *Manager) Describe(ctx context.Context, root string) (*jobs.Repo, error) {
	repo, err := git.Find(ctx, m.env(), root)
	if err != nil && !belowGitFolder(root) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	status := git.Capped{Limit: 16 << 10}
	err = repo.Stream(ctx, nil, &status, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal")
	if err != nil {
		return nil, err
	}
	state := &jobs.Repo{Top: repo.Top}
	for line := range strings.Lines(status.String()) {
		switch fields := strings.Fields(line); {
		case !strings.HasPrefix(line, "# "):
			state.Dirty = true
		case len(fields) != 3:
		case fields[1] == "branch.oid" && fields[2] != "(initial)":
			state.Head = fields[2]
		case fields[1] == "branch.head" && fields[2] != "(detached)":
			state.Branch = fields[2]
		}
	}
	state.Origins, err = m.origins(ctx, repo, state.Head)
	return state, err
}

// belowGitFolder reports whether dir, or a folder above it, has a .git.
func belowGitFolder(dir string) bool {
	parent := filepath.Dir(dir)
	return exists(filepath.Join(dir, ".git")) || parent != dir && belowGitFolder(parent)
}

type knownOrigins struct {
	Head    string   `json:"head"`
	Origins []string `json:"origins"`
}

// origins lists head's ancestors that have no parent. That takes a walk of
// the whole history, so later calls walk only from the last head.
func (m *Manager) origins(ctx context.Context, repo git.Repo, head string) ([]string, error) {
	if head == "" {
		return nil, nil
	}
	path := filepath.Join(m.state, "origins", digest(append(repo.Shallow(), repo.GitDir)...)+".json")
	known, _ := load[knownOrigins](path) // a damaged cache is an empty one
	if known != nil && known.Head == head {
		return known.Origins, nil
	}
	origins, ok := originsSince(ctx, repo, known, head)
	if !ok {
		out, err := repo.Text(ctx, "rev-list", "--max-parents=0", head, "--")
		if err != nil {
			return nil, err
		}
		origins = strings.Fields(out)
	}
	slices.Sort(origins)
	_ = store(path, knownOrigins{Head: head, Origins: origins}) // only speed depends on it
	return origins, nil
}

// originsSince corrects known for the history that head has gained and lost. It reports false if it cannot.
func originsSince(ctx context.Context, repo git.Repo, known *knownOrigins, head string) ([]string, bool) {
	if known == nil || git.CheckIDs(known.Head) != nil {
		return nil, false
	}
	out, err := repo.Text(ctx, "rev-list", "--max-parents=0", "--left-right", known.Head+"..."+head, "--")
	origins := known.Origins
	for _, marked := range strings.Fields(out) {
		origins = slices.DeleteFunc(origins, func(id string) bool { return id == marked[1:] })
		if marked[0] == '>' {
			origins = append(origins, marked[1:])
		}
	}
	return origins, err == nil
}

// HidesEdits reports whether a checkout that git status calls clean has edits
// under an index flag. It only feeds a warning, so it is false after any fault.
func (m *Manager) HidesEdits(ctx context.Context, dir string) bool {
	repo, err := git.Find(ctx, m.env(), dir)
	if err != nil {
		return false
	}
	index, _ := repo.Index(ctx)
	if !slices.ContainsFunc(index, func(e git.Indexed) bool { return e.AssumeUnchanged || e.SkipWorktree }) {
		return false
	}
	scratch, remove, err := m.scratch()
	defer remove()
	if err == nil {
		repo, err = repo.Scratch(scratch)
	}
	if err != nil || repo.Unhide(ctx, index) != nil {
		return false
	}
	edits, _ := repo.Text(ctx, "status", "--porcelain", "--untracked-files=no")
	return edits != ""
}
