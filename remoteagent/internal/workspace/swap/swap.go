// Package swap changes many files of a checkout as one act: all of them, or none.
//
// Every new file is first written in full under a spare name, so a full disk
// changes nothing. Then each is renamed into place, and the file that it
// replaces keeps a spare name until the last one is in. A journal in the git
// folder lets another process put those back if this one is killed.
package swap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Checkout is a working tree and its git folder.
type Checkout struct {
	Top, GitDir string
	// Keep is a folder that stays even if the changes empty it.
	Keep string
	// Guard, if set, is a command that calls Recover for this checkout. It is
	// run if this process dies in the middle of Apply.
	Guard []string

	// afterStep lets tests fail or die at an exact moment.
	afterStep func() error
}

// Change replaces, adds or removes one file or link.
type Change struct {
	// Path leads from the top of the checkout.
	Path string
	// Was is how the path looked when the change was worked out. Apply
	// refuses to replace anything else.
	Was Stamp
	// Source is a file or a link to copy there. It is empty for a removal.
	Source string
	Perm   fs.FileMode
}

// Error is the reason that one path could not be changed.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

var (
	// ErrChanged means that another program changed a file during Apply.
	ErrChanged = errors.New("another program changed it meanwhile")
	// ErrHalfDone means that Apply failed and could not put every file back
	// either. The journal stays, for Recover.
	ErrHalfDone = errors.New("some files could not be put back")
)

// failure names path as the user knows it, and not by its spare name.
func failure(path string, err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	return &Error{Path: path, Err: err}
}

// Apply makes all of the changes, or none. The caller holds the Lock, has
// called Recover, and has found nothing InTheWay.
func (c Checkout) Apply(ctx context.Context, changes []Change) error {
	dismiss, err := c.postGuard()
	if err != nil {
		return err
	}
	defer dismiss()
	err = c.attempt(ctx, changes, false)
	if errors.Is(err, syscall.EXDEV) && !errors.Is(err, ErrHalfDone) {
		// No file can be renamed between the git folder's disk and this one.
		err = c.attempt(ctx, changes, true)
	}
	return err
}

func (c Checkout) attempt(ctx context.Context, changes []Change, beside bool) error {
	j := &journal{checkout: c, Steps: c.plan(changes), Keep: []byte(c.Keep)}
	if beside {
		j.Beside = ".packetflow-" + rand.Text()[:8]
	}
	err := j.prepare(ctx)
	if err != nil {
		return errors.Join(err, j.close())
	}
	err = j.swap(ctx)
	if err != nil {
		if _, stuck := j.undo(); stuck != nil {
			return fmt.Errorf("%w, and %w: %w", err, ErrHalfDone, stuck)
		}
	}
	_ = j.close() // only spare files are left, and the next Recover removes them
	return err
}

// prepare writes the journal and every new file, and changes no file of the user's.
func (j *journal) prepare(ctx context.Context) error {
	if err := j.write(planFile); err != nil {
		return err
	}
	for i := range j.Steps {
		s := &j.Steps[i]
		if s.Action != put {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var err error
		s.Is, err = s.writeNew(j.spare(i, "new"), j.target(i))
		if err != nil {
			return failure(string(s.Path), err)
		}
	}
	return j.write(swappingFile)
}

// swap takes every step. The change counts once it has removed swappingFile.
func (j *journal) swap(ctx context.Context) error {
	for i, s := range j.Steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := j.take(i)
		if err == nil && j.checkout.afterStep != nil {
			err = j.checkout.afterStep()
		}
		if err != nil {
			return failure(string(s.Path), err)
		}
	}
	// A program that had a file open may have written to it under its spare name.
	for i, s := range j.Steps {
		if s.Was.Exists() && stampAt(j.spare(i, "old")) != s.Was {
			return failure(string(s.Path), ErrChanged)
		}
	}
	j.flushFolders()
	return j.settle()
}

func (j *journal) take(i int) error {
	s, target, old := j.Steps[i], j.target(i), j.spare(i, "old")
	switch s.Action {
	case makeFolder:
		return os.Mkdir(target, 0o777)
	case removeFolder:
		if len(filesBelow(j.checkout.Top, string(s.Path))) > 0 {
			return ErrChanged
		}
		return os.Rename(target, old)
	}
	now, err := Look(j.checkout.Top, string(s.Path))
	if err != nil {
		return err
	}
	if now != s.Was {
		return ErrChanged
	}
	if s.Action == remove {
		return os.Rename(target, old)
	}
	if s.Was.Exists() {
		if err := keepOld(target, old, s.Was); err != nil {
			return err
		}
	}
	return os.Rename(j.spare(i, "new"), target)
}

// keepOld gives the file at target the spare name old. With a second
// link the target is never missing, but not every disk has links.
func keepOld(target, old string, was Stamp) error {
	if was.Mode.IsRegular() {
		if err := os.Link(target, old); err == nil {
			return nil
		}
	}
	return os.Rename(target, old)
}

// flushFolders puts the renames on the disk, where the disk can be asked to.
func (j *journal) flushFolders() {
	flushed := map[string]bool{}
	for i := range j.Steps {
		dir := filepath.Dir(j.target(i))
		if !flushed[dir] {
			flushed[dir] = true
			flushFolder(dir)
		}
	}
}
