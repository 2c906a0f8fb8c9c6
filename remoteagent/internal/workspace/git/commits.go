package git

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// Resolve returns the object that a name stands for, or "" if there is none.
func (g Git) Resolve(ctx context.Context, name string) (string, error) {
	id, err := g.Text(ctx, "rev-parse", "--quiet", "--verify", name)
	if Exited(err, 1) {
		return "", nil
	}
	return id, err
}

// Present returns those of the commits that the repository holds, in order.
func (g Git) Present(ctx context.Context, commits []string) ([]string, error) {
	if err := CheckIDs(commits...); err != nil || len(commits) == 0 {
		return nil, err
	}
	out, err := g.Env("GIT_NO_LAZY_FETCH=1").Config("protocol.allow=never").
		Feed(ctx, strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var present []string
	for line := range strings.SplitSeq(out, "\n") {
		if id, ok := strings.CutSuffix(line, " commit"); ok {
			present = append(present, id)
		}
	}
	return present, err
}

// Commit is a commit with its tree and date. It is empty before the first one.
type Commit struct{ ID, Tree, Date string }

// FixedDate serves for a commit that has no other to take its date from.
const FixedDate = "946684800"

// Head returns the commit that is checked out.
func (g Git) Head(ctx context.Context) (Commit, error) {
	out, err := g.Text(ctx, "rev-list", "--ignore-missing", "--max-count=1", "--format=%T %ct", "HEAD", "--")
	if fields := strings.Fields(out); len(fields) == 4 {
		return Commit{ID: fields[1], Tree: fields[2], Date: fields[3]}, err
	}
	if Exited(err, 129) { // an old git takes a missing HEAD for a lack of arguments
		err = nil
	}
	return Commit{Date: FixedDate}, err
}

// Read returns a commit and its message.
func (g Git) Read(ctx context.Context, id string) (Commit, string, error) {
	out, err := g.Text(ctx, "rev-list", "--max-count=1", "--format=%T%n%ct%n%B", id, "--")
	lines := strings.SplitN(out, "\n", 4)
	if len(lines) < 4 {
		return Commit{}, "", cmp.Or(err, errors.New("git cannot read the commit "+id))
	}
	return Commit{ID: id, Tree: lines[1], Date: lines[2]}, strings.TrimSpace(lines[3]), err
}

// CommitTree makes a commit on parent, which may be empty, and moves no ref.
func (g Git) CommitTree(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.Feed(ctx, message+"\n", args...)
}

// Freeze returns a commit of tree on head, or head itself if that has the
// tree. The same tree on the same head always gives the same commit.
func (g Git) Freeze(ctx context.Context, head Commit, tree, message string) (string, error) {
	if tree == head.Tree {
		return head.ID, nil
	}
	return g.DatedLike(head).CommitTree(ctx, tree, head.ID, message)
}

// DatedLike gives new commits the date of c, so that their ids do not depend on the clock.
func (g Git) DatedLike(c Commit) Git {
	date := "@" + c.Date + " +0000"
	return g.Env("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
}
