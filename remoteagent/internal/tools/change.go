package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

const maxEdited = 16 << 20

// changing keeps jobs that share a worktree from undoing each other's edits.
var changing sync.Mutex

// An edit makes a file's new text from its old.
type edit struct {
	// whole says that the new text owes nothing to the old.
	whole bool
	apply func(old string, exists bool) (string, error)
}

// draft is an edit that is ready to be written.
type draft struct {
	old, text string
	info      fs.FileInfo // nil if there is no file yet
}

// inCheckout reports whether the job works in the user's own files, where no
// commit holds what it overwrites.
func (s *Set) inCheckout() bool { return s.task.Spec().Workspace.Mode == jobs.ModeCheckout }

// change applies an edit, and returns what to add to the call's result. It is tried
// before the user is asked, so that nobody approves what cannot work, and again
// after the wait.
func (s *Set) change(ctx context.Context, path string, e edit) (guidance string, err error) {
	if path == "" {
		return "", missing("path")
	}
	at, err := s.find(path)
	if err != nil {
		return "", err
	}
	defer at.close()
	switch {
	case at.zone == elsewhere:
		return "", s.space.outside(path)
	case at.zone == inProject && !s.task.Place().Writable:
		return "", errors.New(ReadOnly)
	case at.zone == beside || at.zone == inInputs:
		return "", fmt.Errorf("%s is in a folder that this job may only read", path)
	case belongsToGit(at.name):
		return "", fmt.Errorf("%s belongs to git, and cannot be edited", path)
	}
	approved, err := s.prepare(at, e)
	if err != nil {
		return "", explain(path, err)
	}
	if err := s.permit(ctx, at, e, approved); err != nil {
		return "", err
	}

	changing.Lock()
	defer changing.Unlock()
	d, err := s.prepare(at, e)
	if err == nil && d.old != approved.old && s.inCheckout() {
		err = errors.New("it changed while the edit waited for approval; read it first")
	}
	if err == nil {
		err = replace(at, d.text, d.info)
	}
	if err != nil {
		return "", explain(path, err)
	}
	if at.zone == inProject {
		s.memory.changed(at.real, d.text, e.whole)
	}
	return s.guidance(at, true), nil
}

// permit applies the write permission, which does not cover the job's temp folders or its outputs.
func (s *Set) permit(ctx context.Context, at spot, e edit, d draft) error {
	if at.zone == inTemp || at.zone == inOutputs || s.task.Spec().Permissions.Write == jobs.Allow {
		return nil
	}
	verb := "edit"
	if e.whole {
		verb = "write"
	}
	return s.task.PermitWrite(ctx, compare(d.old, d.text).describe(verb, s.space.show(at.real)))
}

// prepare works an edit out on the file as it stands, unless that could destroy
// something that the model has not seen.
func (s *Set) prepare(at spot, e edit) (d draft, err error) {
	file, info, err := openRegular(at.root, at.name)
	if errors.Is(err, fs.ErrNotExist) {
		d.text, err = e.apply("", false)
		return d, err
	}
	if err != nil {
		return d, err
	}
	defer file.Close()
	if info.Size() > maxEdited {
		return d, fmt.Errorf("it has over %d MiB; use shell to change it", maxEdited>>20)
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return d, err
	}
	d.old, d.info = string(old), info
	seen, err := s.memory.of(at.real, d.old)
	if err != nil {
		return d, err
	}
	d.text, err = e.apply(d.old, true)
	if err == nil && e.whole && at.zone == inProject && s.inCheckout() {
		err = seen.mayReplace(d.old, d.text)
	}
	return d, err
}

// replace renames a new file into place, so that a full disk loses nothing and
// a hard link does not carry the edit outside.
func replace(at spot, text string, old fs.FileInfo) error {
	dir := filepath.Dir(at.name)
	if err := at.root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	temp := filepath.Join(dir, ".packetflow-"+rand.Text())
	file, err := at.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		err = file.Chmod(old.Mode())
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = at.root.Rename(temp, at.name)
	}
	if err != nil {
		return errors.Join(err, at.root.Remove(temp))
	}
	return nil
}

// usesCRLF reports whether every line of text ends in CRLF.
func usesCRLF(text string) bool {
	n := strings.Count(text, "\r\n")
	return n > 0 && n == strings.Count(text, "\n")
}

func toCRLF(text string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
}
