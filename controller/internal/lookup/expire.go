package lookup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ExpireInline removes the inline scripts that were last written before a time, but for the
// paths that needed lists. A run has its script's text too, so it can still be resumed.
func ExpireInline(home string, before time.Time, needed func() ([]string, error)) error {
	old := map[string]bool{}
	err := filepath.WalkDir(InlineDir(home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			old[path] = true
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || len(old) == 0 {
		return err
	}
	kept, err := needed()
	if err != nil {
		return err
	}
	for _, path := range kept {
		delete(old, path)
	}
	for path := range old {
		err = errors.Join(err, os.Remove(path))
		if session := filepath.Dir(path); session != InlineDir(home) {
			_ = os.Remove(session) // only an empty folder goes
		}
	}
	return err
}
