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
	"slices"
	"strings"
	"sync"
)

const maxEdited = 16 << 20

// changing keeps jobs that share a worktree from undoing each other's edits.
var changing sync.Mutex

// stamp tells one state of a file from another.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

func (s *Set) remember(real string, info fs.FileInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[real] = stampOf(info)
}

func (s *Set) stale(real string, info fs.FileInfo) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, ok := s.seen[real]
	return ok && seen != stampOf(info)
}

// An edit makes a file's new text from its old.
type edit func(old string, exists bool) (string, error)

// change applies an edit that detail describes. It is tried before the user is
// asked, so that nobody approves what cannot work, and again after the wait.
func (s *Set) change(ctx context.Context, path, detail string, apply edit) error {
	if path == "" {
		return missing("path")
	}
	at, err := s.space.find(path)
	if err != nil {
		return err
	}
	defer at.close()
	if at.area != 0 {
		return fmt.Errorf("%s is in a folder that this job may only read", path)
	}
	if slices.ContainsFunc(strings.Split(at.name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") }) {
		return fmt.Errorf("%s belongs to git, and cannot be edited", path)
	}
	if _, _, err := s.edited(at, apply); err != nil {
		return explain(path, err)
	}
	if err := s.task.PermitWrite(ctx, detail); err != nil {
		return err
	}
	changing.Lock()
	defer changing.Unlock()
	text, info, err := s.edited(at, apply)
	if err == nil {
		info, err = replace(at, text, info)
	}
	if err != nil {
		return explain(path, err)
	}
	s.remember(at.real, info)
	return nil
}

// edited returns the new text, and the file as it stands: nil if there is none.
func (s *Set) edited(at spot, apply edit) (string, fs.FileInfo, error) {
	file, info, err := openRegular(at.root, at.name)
	if errors.Is(err, fs.ErrNotExist) {
		text, err := apply("", false)
		return text, nil, err
	}
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	if s.stale(at.real, info) {
		return "", nil, errors.New("it has changed since you read it; read it again first")
	}
	if info.Size() > maxEdited {
		return "", nil, fmt.Errorf("it has over %d MiB; use shell to change it", maxEdited>>20)
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return "", nil, err
	}
	text, err := apply(string(old), true)
	return text, info, err
}

// replace renames a new file into place, so that a full disk loses nothing and
// a hard link does not carry the edit outside.
func replace(at spot, text string, old fs.FileInfo) (fs.FileInfo, error) {
	dir := filepath.Dir(at.name)
	if err := at.root.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	temp := filepath.Join(dir, ".packetflow-"+rand.Text())
	file, err := at.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if old != nil {
		err = file.Chmod(old.Mode())
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = at.root.Rename(temp, at.name)
	}
	if err != nil {
		return nil, errors.Join(err, at.root.Remove(temp))
	}
	return at.root.Stat(at.name)
}

// usesCRLF reports whether every line of text ends in CRLF.
func usesCRLF(text string) bool {
	n := strings.Count(text, "\r\n")
	return n > 0 && n == strings.Count(text, "\n")
}

func toCRLF(text string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
}

// marked starts each line with mark, as a diff does.
func marked(mark, text string) string {
	return "\n" + mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark)
}
