package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A job can be stopped between `git stash` and `git stash pop`, as by a spent
// quota. The job that goes on from it must find that stash where it was left.

// borrower is the record of the last job that a worktree's jobGitDir was made for.
type borrower struct {
	Job string `json:"job"`
	// Stash are the entries that it took over, the oldest first.
	Stash []string `json:"stash,omitempty"`
}

func (t *tree) borrowerPath() string { return filepath.Join(t.GitDir, "packetflow-borrower.json") }

// borrower is empty if there has been none, or its record is damaged.
func (t *tree) borrower() borrower {
	b, _ := load[borrower](t.borrowerPath())
	return *cmp.Or(b, &borrower{})
}

// earlierStash lists what the job that this one goes on from has left in its
// stash. The commit of its work has brought that into the root's repository.
func (o *opening) earlierStash(ctx context.Context, t *tree) ([]string, error) {
	earlier := o.spec.Continues
	if earlier == nil {
		return nil, nil
	}
	from := cmp.Or(o.treeAt(earlier.Worktree), t)
	if from.borrower().Job != earlier.Job {
		return nil, nil
	}
	return o.repo(t).Present(ctx, reflog(from, "refs/stash"))
}

// stashFiles returns the files that give a git folder these stash entries.
func stashFiles(stash []string) map[string]string {
	if len(stash) == 0 {
		return nil
	}
	var log strings.Builder
	last := strings.Repeat("0", len(stash[0]))
	for _, entry := range stash {
		fmt.Fprintf(&log, "%s %s packetflow <packetflow@localhost> 946684800 +0000\tstashed earlier in this task\n", last, entry)
		last = entry
	}
	return map[string]string{"refs/stash": last + "\n", "logs/refs/stash": log.String()}
}

// settleEarlierStash returns the entries that the job took over and has still.
// One that it has popped or dropped needs its branch no more.
func (m *Manager) settleEarlierStash(ctx context.Context, t *tree) (kept []string, err error) {
	if !exists(filepath.Join(t.jobGitDir(), "HEAD")) { // the job has wiped the folder, which decides nothing
		return nil, nil
	}
	stash := reflog(t, "refs/stash")
	for _, entry := range t.borrower().Stash {
		if slices.Contains(stash, entry) {
			kept = append(kept, entry)
		} else {
			err = errors.Join(err, m.repo(t).Run(ctx, "update-ref", "-d", "refs/heads/"+t.asideBranch(entry)))
		}
	}
	return kept, err
}

// tellOfCommit says where the earlier edits are, so that a model does not take them for lost.
func (o *opening) tellOfCommit(t *tree) {
	if o.spec.Continues == nil {
		return
	}
	r, _ := load[run](o.runPath(t.Run)) // the worktree was made from it a moment ago
	if r == nil {
		return
	}
	if base := cmp.Or(t.Base, r.Base); t.Head != base {
		o.tell(fmt.Sprintf("The edits so far have been committed, so `git diff %.12s` shows them and `git diff` does not.", base))
	}
}
