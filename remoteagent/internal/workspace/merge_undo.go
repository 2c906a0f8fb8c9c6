package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// UndoCommand is the agent's subcommand that calls Undo, with the flags --top and --git-dir.
const UndoCommand = "undo-apply"

// Undo puts a checkout back as it was, if a Merge was killed while it changed files.
func Undo(ctx context.Context, top, gitDir string) error {
	return undoIfInterrupted(ctx, swap.Checkout{Top: top, GitDir: gitDir}, func(string) {})
}

// GuardWith has a Merge that is killed undone at once, and not only by the
// next one. self is the argv that runs the agent again.
func (m *Manager) GuardWith(self []string) {
	// A shell runs it after this process has gone, when /proc/self is no use.
	if program, err := os.Executable(); err == nil && len(self) > 0 {
		m.self = slices.Concat([]string{program}, self[1:])
	}
}

func (m *Manager) checkout(layout git.Layout) swap.Checkout {
	c := swap.Checkout{Top: layout.Top, GitDir: layout.GitDir, Keep: layout.Prefix}
	if len(m.self) > 0 {
		c.Guard = slices.Concat(m.self, []string{UndoCommand, "--top", c.Top, "--git-dir", c.GitDir})
	}
	return c
}

// undoIfInterrupted returns once the checkout holds no part of a change.
func undoIfInterrupted(ctx context.Context, c swap.Checkout, notice func(string)) error {
	if !c.Interrupted() {
		return nil
	}
	unlock, err := c.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return undoKilledApply(c, notice)
}

// undoKilledApply is for the holder of the checkout's lock.
func undoKilledApply(c swap.Checkout, notice func(string)) error {
	if !c.Interrupted() {
		return nil
	}
	found, err := c.Recover()
	if err != nil {
		return fmt.Errorf("an earlier apply in %s was killed, and %w: %w", c.Top, swap.ErrHalfDone, err)
	}
	if found.Undone {
		notice("an earlier apply in " + c.Top + " was killed half-way, and has now been undone")
	}
	if len(found.SetAside) > 0 {
		notice("files that you edited after it stay as they are; what they held before it is in " + someFiles(found.SetAside))
	}
	return nil
}
