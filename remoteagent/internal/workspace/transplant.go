package workspace

import (
	"context"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// transplant makes a change again on the commit onto, which may be empty. Its
// new base is onto with the entries in from, and its new commit is that with
// the entries in to, and the message of like. The same input gives the same ids.
func transplant(ctx context.Context, repo git.Repo, dir, onto, like string, from, to []git.Entry) (base, commit string, err error) {
	original, message, err := repo.Read(ctx, like)
	if err != nil {
		return "", "", err
	}
	repo, err = repo.Holding(ctx, dir, nil)
	var tip git.Commit
	if err == nil && onto != "" {
		if tip, _, err = repo.Read(ctx, onto); err == nil {
			err = repo.Run(ctx, "read-tree", onto)
		}
	}
	if err != nil {
		return "", "", err
	}
	tip.Date = original.Date
	advance := func(entries []git.Entry, message string) (string, error) {
		if err := repo.Put(ctx, entries); err != nil {
			return "", err
		}
		tree, err := repo.Text(ctx, "write-tree", "--missing-ok") // a partial clone lacks most files
		if err == nil {
			tip.ID, err = repo.Freeze(ctx, tip, tree, message)
		}
		tip.Tree = tree
		return tip.ID, err
	}
	if base, err = advance(from, transplantMessage); err != nil {
		return "", "", err
	}
	commit, err = advance(to, message)
	return base, commit, err
}
