package workspace

import (
	"context"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A project may have thousands of tags, which seldom change. Their list
// travels as the one file of a commit, so that a computer which holds that
// commit is sent neither the list nor the tags again.

const tagsFile = "tags"

// recordTags returns the commit that lists the tags in head's history, or ""
// if there are none. Any other tag would bring more history with it.
func recordTags(ctx context.Context, repo git.Repo, head string) (string, error) {
	if head == "" {
		return "", nil
	}
	which := "--merged="
	if repo.Partial() {
		which = "--points-at=" // its history does not travel
	}
	list, err := repo.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", which+head, "refs/tags/")
	if err != nil || list == "" {
		return "", err
	}
	blob, err := repo.Feed(ctx, list+"\n", "hash-object", "-w", "--no-filters", "--stdin")
	if err != nil {
		return "", err
	}
	tree, err := repo.Feed(ctx, fmt.Sprintf("100644 blob %s\t%s\n", blob, tagsFile), "mktree")
	if err != nil {
		return "", err
	}
	return repo.Freeze(ctx, git.Commit{Date: git.FixedDate}, tree, "The tags of a packetflow sync")
}

type tag struct{ id, ref string }

// readTags returns the list in a commit that recordTags made.
func readTags(ctx context.Context, repo git.Repo, commit string) ([]tag, error) {
	if commit == "" {
		return nil, nil
	}
	if err := git.CheckIDs(commit); err != nil {
		return nil, err
	}
	list, err := repo.Text(ctx, "cat-file", "blob", commit+":"+tagsFile)
	var tags []tag
	for line := range strings.SplitSeq(list, "\n") {
		id, ref, _ := strings.Cut(line, " ")
		if git.CheckIDs(id) == nil && strings.HasPrefix(ref, "refs/tags/") {
			tags = append(tags, tag{id, ref})
		}
	}
	return tags, err
}
