package jobs

import (
	"context"
	"fmt"
	"strings"
)

// Combiner merges the work of several jobs on the computer that holds it.
type Combiner interface {
	// Combine merges the pieces, in order, with git's own merge. It touches no
	// checkout, and the same pieces always give the same commit, so it is safe to
	// repeat. A conflict is an outcome and no error. It fails with CodeNotFound
	// if a piece has been pruned.
	Combine(ctx context.Context, req Combine) (Combined, error)
}

// Combine asks for one change that holds all of Pieces.
type Combine struct {
	// Root is the run's, on the computer.
	Root   string  `json:"root"`
	Run    string  `json:"run"`
	Pieces []Piece `json:"pieces"`
}

// Piece is one job's part of a Combine. It may hold other pieces, as the work of
// a job does that started from them.
type Piece struct {
	Job string `json:"job"`
	// The rest is as in the job's Change.
	Worktree string `json:"worktree,omitempty"`
	Base     string `json:"base"`
	Commit   string `json:"commit"`
	LeftOut  string `json:"left_out,omitempty"`
}

// PieceOf is a job's change as a Piece.
func PieceOf(job string, change Change) Piece {
	return Piece{Job: job, Worktree: change.Worktree, Base: change.Base, Commit: change.Commit, LeftOut: change.LeftOut}
}

// Combined is the outcome of a Combine.
type Combined struct {
	// Change is on a branch of the run, packetflow/RUN/merged-ID. It has no Worktree, so
	// its LeftOut names those of the pieces. Every piece is an ancestor of its commit:
	// MarkFetched of that lets Prune remove them all.
	Change Change `json:"change"`
	// With Conflicts the commit holds both sides of each, and is fit only to be resolved.
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// Conflict is a file that jobs have changed in ways that do not merge.
type Conflict struct {
	// File is relative to the top of the repository. A name that is not UTF-8, or has
	// a control character, is in quotes, with escapes.
	File string   `json:"file"`
	Jobs []string `json:"jobs"`
	// Copies hold the sides that markers in the file cannot, as when it is binary or
	// one side has removed it. Each is named FILE~SIDE.
	Copies []string `json:"copies,omitempty"`
}

// ConflictError names the first few files and their jobs, with CodeConflict.
// name gives what the user knows a job as.
func ConflictError(conflicts []Conflict, name func(job string) string) *Error {
	const maxFiles, maxJobs = 10, 8
	var files []string
	for _, conflict := range conflicts[:min(len(conflicts), maxFiles)] {
		var names []string
		for _, job := range conflict.Jobs[:min(len(conflict.Jobs), maxJobs)] {
			names = append(names, name(job))
		}
		files = append(files, conflict.File+", between "+andMore(strings.Join(names, " and "), len(conflict.Jobs)-maxJobs))
	}
	return Errorf(CodeConflict, "the changes conflict in %s", andMore(strings.Join(files, "; in "), len(conflicts)-maxFiles))
}

func andMore(list string, more int) string {
	if more <= 0 {
		return list
	}
	return fmt.Sprintf("%s and %d more", list, more)
}

// Start has a job begin at other jobs' work, and not at the run's base. It serves
// ModeWorktree and ModeCopy, and ModeRead, which then reads a copy.
type Start struct {
	// Base and Commit are as in that work's Change. The job's own has the same Base.
	Base   string `json:"base"`
	Commit string `json:"commit"`
	// Worktrees are those jobs'. The job gets a copy of the dependencies that they installed.
	Worktrees []string `json:"worktrees,omitempty"`
	// Conflicted says that Commit has conflicts. Change.Unresolved names what the job leaves of them.
	Conflicted bool `json:"conflicted,omitempty"`
}
