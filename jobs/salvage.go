package jobs

import "context"

// Salvager gets at the work of a job whose result holds no Change, because the
// job was lost or its commit failed.
type Salvager interface {
	// Salvage commits the files that a job has left so far, on its branch. With
	// no job it takes the run's shared worktree. The change is nil if there is
	// no such worktree. It is safe to repeat, and to call while the job runs.
	Salvage(ctx context.Context, run, job string) (*Change, error)
}
