package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// maxInherited bounds the ignored files that are copied from an earlier worktree.
const maxInherited = 8 << 30

// inherit copies into t the ignored files of the worktree that it goes on from,
// which is nil if that has gone. The job can do without them, so it only tells of a fault.
func (o *opening) inherit(ctx context.Context, t, from *tree) {
	if from == nil || !exists(from.Top) {
		o.tell("Files that git ignores, such as installed packages and build output, have not come along.")
		return
	}
	t.Sources = append(t.Sources, from.Top)
	t.Start, t.Conflicted = from.Start, from.Conflicted
	left, err := o.copyIgnored(ctx, t, from)
	switch {
	case err != nil:
		o.notice("some ignored files have not come along: " + err.Error())
		o.tell("Some files that git ignores, such as installed packages and build output, may not have come along.")
	case len(left) > 0:
		o.notice(fmt.Sprintf("these ignored files are too large to copy, or tied to their place, and stay in %s: %s",
			from.Top, someFiles(left)))
		o.tell("These ignored files have not come along: " + someFiles(left) + ".")
	case from.Setup == "":
		// All that setup made is here, and a second run might trip over it.
		t.Setup = ""
		t.Ready = from.Ready
		t.Foreign = sorted(slices.Concat(t.Foreign, from.Foreign))
	}
}

// copyIgnored returns the files and folders that it has left behind.
func (o *opening) copyIgnored(ctx context.Context, t, from *tree) (left []string, _ error) {
	room := int64(maxInherited)
	err := o.relocate(ctx, from, t, map[string]bool{}, func(name string) bool {
		if exists(filepath.Join(t.Top, name)) && !touched(from, name) {
			return false // the project's settings have brought the same
		}
		weight := freeableSize(filepath.Join(from.Top, name))
		// CMake would go on building the sources that it first saw.
		if weight > room || exists(filepath.Join(from.Top, name, "CMakeCache.txt")) {
			left = append(left, name)
			return false
		}
		room -= weight
		return true
	})
	return left, err
}
