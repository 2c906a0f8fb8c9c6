package jobs

import "context"

// Repos moves work in and out of a computer's git repositories.
type Repos interface {
	// CommitShared commits what jobs have left in a run's shared worktree.
	// The change is nil if the run has no such worktree.
	CommitShared(ctx context.Context, root, run string) (*Change, error)
}

// Repo is the state of a git repository.
type Repo struct {
	Top string `json:"top"`
	// Head is empty before the first commit, and Branch when it is detached.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Origins are the commits with no parent. Clones of one project share them.
	Origins []string `json:"origins,omitempty"`
}
