package move

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Branch is a branch of the user's that can be made.
type Branch struct {
	git  userGit
	name string
	// note goes in the branch's reflog, where it tells a repeated request that the branch is its own.
	note string
	// tip is set if the same request has made the branch already.
	tip string
}

// maxBranchName leaves room for ".lock" in a file's name.
const maxBranchName = 240

// NewBranch checks that the user can have a commit on a new branch in dir, and changes nothing. request is the id
// of the user's request, which is the same when the client repeats it after a cut.
func NewBranch(ctx context.Context, dir string, env []string, name, request string) (*Branch, error) {
	git, err := newUserGit(dir, env)
	if err != nil {
		return nil, err
	}
	existing, err := git.text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/")
	if err != nil {
		return nil, jobs.Errorf(jobs.CodeInvalid, "cannot make a branch in %s: %v", dir, err)
	}
	b := &Branch{git: git, name: name, note: "packetflow workflows apply " + request}
	if err := b.checkName(ctx); err != nil {
		return nil, err
	}
	for line := range strings.Lines(existing) {
		tip, other, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " refs/heads/")
		switch {
		case other == name && b.isOwn(ctx):
			b.tip = tip
		case other == name:
			return nil, jobs.Errorf(jobs.CodeInvalid, "the branch %s exists, and apply moves no branch: choose another name", name)
		case nested(name, other):
			return nil, jobs.Errorf(jobs.CodeInvalid, "git cannot have a branch %s beside the branch %s: choose another name", name, other)
		}
	}
	// Before its first commit, the branch that is checked out is in no list.
	current, _ := git.text(ctx, "symbolic-ref", "--quiet", "HEAD") // it fails if HEAD is detached
	if b.tip == "" && (current == b.ref() || nested(current, b.ref())) {
		return nil, jobs.Errorf(jobs.CodeInvalid, "%s is the branch that you have checked out: choose another name",
			strings.TrimPrefix(current, "refs/heads/"))
	}
	return b, git.checkIdentity(ctx)
}

func nested(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }

func (b *Branch) ref() string { return "refs/heads/" + b.name }

func (b *Branch) checkName(ctx context.Context) error {
	_, err := b.git.text(ctx, "check-ref-format", b.ref())
	switch name := b.name; {
	case ctx.Err() != nil:
		return err
	case err != nil || name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") || len(name) > maxBranchName:
		return jobs.Errorf(jobs.CodeInvalid, "%.100q is not a name that git takes for a branch: try one such as fix/parser", name)
	case strings.HasPrefix(name, "refs/"):
		return jobs.Errorf(jobs.CodeInvalid, "%s is the full name of a ref: give only the branch's, such as fix/parser", name)
	case name == "packetflow" || strings.HasPrefix(name, "packetflow/wf_"):
		return jobs.Errorf(jobs.CodeInvalid, "%s is a name for the branches of runs, which prune removes: choose another", name)
	}
	return nil
}

// isOwn reports whether this request was the last to set the branch.
func (b *Branch) isOwn(ctx context.Context) bool {
	// The branch may have no reflog.
	note, _ := b.git.text(ctx, "log", "--walk-reflogs", "--no-show-signature", "-1", "--format=%gs", b.ref(), "--")
	return note == b.note
}

// Commit fetches a change, and makes the branch with that as one commit on HEAD. It
// touches neither the working tree nor the index. message is given the files that change.
// If the change conflicts with HEAD, or adds nothing to it, no branch is made.
func (b *Branch) Commit(
	ctx context.Context, here, there jobs.Host, req ApplyRequest, message func(files []string) string,
) (Applied, error) {
	req.ontoHead = true
	merged, err := mergeWhatIsNew(ctx, here, there, req)
	if err != nil {
		return Applied{}, err
	}
	applied := outcome(merged)
	if merged.Conflict {
		return applied, nil
	}
	if len(merged.Files) > 0 {
		if err := b.create(ctx, merged, message(merged.Files)); err != nil {
			return Applied{}, err
		}
		applied.Branch, applied.Commit = b.name, b.tip
		applied.Notices = append(applied.Notices, b.caveats(ctx, merged.Head, req.Change.Base)...)
	}
	applied.Notices = append(applied.Notices, markFetched(ctx, there, req)...)
	return applied, nil
}

func (b *Branch) create(ctx context.Context, merged jobs.Merged, message string) error {
	if b.tip != "" {
		return nil
	}
	commit, err := b.git.commit(ctx, merged.Commit, merged.Head, message)
	if err != nil {
		return err
	}
	// With no old value, git refuses a branch that has appeared meanwhile.
	_, err = b.git.text(ctx, "-c", "core.hooksPath="+os.DevNull, "update-ref", "--create-reflog", "-m", b.note, b.ref(), commit, "")
	if err != nil {
		return fmt.Errorf("cannot make the branch %s: %w", b.name, err)
	}
	b.tip = commit
	return nil
}

// caveats say what has not checked the commit.
func (b *Branch) caveats(ctx context.Context, head, base string) (said []string) {
	// A base that is not in this clone cannot be HEAD's files either.
	if _, err := b.git.text(ctx, "diff-tree", "--quiet", "-r", head, base, "--"); head != base && err != nil {
		said = append(said, "the run began from uncommitted edits or from another commit than your HEAD, "+
			"so no job has seen the files just as the branch has them")
	}
	if hooks := b.git.commitHooks(ctx); len(hooks) > 0 {
		said = append(said, "your git hooks did not run for this commit: "+strings.Join(hooks, ", "))
	}
	return said
}
