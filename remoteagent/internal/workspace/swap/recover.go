package swap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Recovered says what Recover found.
type Recovered struct {
	// Undone is set if the checkout held a part of some changes.
	Undone bool
	// SetAside are old files that could not go back, since their paths have
	// been written to since. Each lies next to its path, under the name here.
	SetAside []string
}

// Interrupted reports whether an Apply is under way or has left anything behind.
func (c Checkout) Interrupted() bool { return stampAt(c.journalPath("")).Exists() }

// Recover undoes an Apply that was killed, if there was one. The caller holds the Lock.
func (c Checkout) Recover() (Recovered, error) {
	var found Recovered
	j, err := c.read(swappingFile)
	if j != nil {
		found.Undone = true
		found.SetAside, err = j.undo()
	} else if err == nil {
		j, err = c.read(planFile)
	}
	if err != nil {
		return found, err
	}
	if j == nil {
		j = &journal{checkout: c}
	}
	return found, j.close()
}

// undo takes back whichever steps were taken. It may be killed and repeated.
func (j *journal) undo() (setAside []string, err error) {
	for i, s := range slices.Backward(j.Steps) {
		aside, stuck := j.takeBack(i)
		if stuck != nil {
			err = errors.Join(err, failure(string(s.Path), stuck))
		} else if aside != "" {
			setAside = append(setAside, aside)
		}
	}
	if err != nil {
		return setAside, err
	}
	j.flushFolders()
	return setAside, j.settle()
}

func (j *journal) takeBack(i int) (setAside string, err error) {
	s, target, old := j.Steps[i], j.target(i), j.spare(i, "old")
	now, err := Look(j.checkout.Top, string(s.Path))
	if err != nil {
		return "", err
	}
	ours := s.Action == put && now == s.Is && !stampAt(j.spare(i, "new")).Exists()
	saved := stampAt(old)
	switch {
	case s.Action == makeFolder && now.Mode.IsDir():
		_ = os.Remove(target) // it stays if the user has put something in it
		return "", nil
	case !saved.Exists() && ours && !s.Was.Exists():
		return "", os.Remove(target)
	case !saved.Exists() || saved == now && !ours:
		return "", nil // the step was not taken, or is undone
	case ours || !now.Exists():
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return "", err
		}
		return "", os.Rename(old, target)
	case s.Action == removeFolder:
		return "", nil // it was empty
	}
	suffix := fmt.Sprint(".before-apply-", time.Now().Unix())
	return string(s.Path) + suffix, os.Rename(old, target+suffix)
}

// Lock keeps other processes, and other callers, from Apply and Recover here.
// The kernel lets go of it when the holder dies.
func (c Checkout) Lock(ctx context.Context) (unlock func(), err error) {
	dir, err := os.Open(c.GitDir)
	if err != nil {
		return nil, err
	}
	// Any other failure is a disk without locks, which must work all the same.
	for errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			_ = dir.Close()
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return func() { _ = dir.Close() }, nil
}

// postGuard starts a shell that waits on a pipe, and runs Guard if the pipe
// closes before dismiss has written to it.
func (c Checkout) postGuard() (dismiss func(), err error) {
	if len(c.Guard) == 0 {
		return func() {}, nil
	}
	guard := exec.Command("/bin/sh", slices.Concat([]string{"-c", `read -r dismissed || exec "$@"`, "sh"}, c.Guard)...)
	guard.Dir = "/"
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that guards the checkout: %w", err)
	}
	return func() {
		_, _ = pipe.Write([]byte("\n"))
		_ = guard.Wait()
	}, nil
}
