// Package journal keeps each job's claim and numbered events on disk.
//
// A job is one file in the folder "jobs", which all builds and hosts share.
// Creating the file claims the id. Its first line is the Claim, and each
// further line is an event. An empty file is a tombstone: the id stays claimed.
package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

const (
	format       = 1
	identityFile = "store.json"
	extension    = ".log"

	// keepReleased is how long the tombstone of an acknowledged job stays.
	keepReleased = 7 * 24 * time.Hour
	// keepUnreleased is how long a journal waits to be acknowledged. Its
	// tombstone then stays for good, since a controller may yet ask for the job.
	keepUnreleased = 30 * 24 * time.Hour
	// releasedMode tells the first kind of tombstone from the second.
	releasedMode fs.FileMode = 0o400
)

var idPattern = lazy.Regexp(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)

// CheckID refuses an id that is not safe in a path.
func CheckID(id string) error {
	if len(id) > 128 || !idPattern().MatchString(id) {
		return jobs.Errorf(jobs.CodeInvalid, "%.140q is not a valid id: use up to 128 letters, digits, dots, dashes and underscores", id)
	}
	return nil
}

// Store is the folder of journals. Its methods take checked ids.
type Store struct{ dir string }

type identity struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

// In returns the store of a state folder, and touches nothing.
func In(stateDir string) Store { return Store{dir: filepath.Join(stateDir, "jobs")} }

func (s Store) path(id string) string { return filepath.Join(s.dir, id+extension) }

// IdentityFile is the path of the file that holds the store's format and ID.
func (s Store) IdentityFile() string { return filepath.Join(s.dir, identityFile) }

// CheckFormat refuses a store that this build cannot use. It writes nothing.
func (s Store) CheckFormat() error {
	if _, err := s.readID(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ID is the store's identity. It is read each time, and made if it is missing,
// so that a folder wiped under a running daemon gets a new one.
func (s Store) ID() (string, error) {
	id, err := s.readID()
	if !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	failure := s.create()
	if id, err = s.readID(); err != nil && failure != nil {
		return "", fmt.Errorf("set up %s: %w", s.dir, failure)
	}
	return id, err
}

func (s Store) readID() (string, error) {
	path := s.IdentityFile()
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var stored identity
	err = json.Unmarshal(data, &stored)
	switch {
	case stored.Format > format:
		return "", jobs.Errorf(jobs.CodeInvalid,
			"%s has format %d, and this agent knows up to %d: upgrade packetflow, or use another --state-dir", s.dir, stored.Format, format)
	case err != nil || stored.ID == "":
		return "", jobs.Errorf(jobs.CodeInvalid, "%s is damaged: remove %s, which makes its unfinished jobs lost", path, s.dir)
	}
	return stored.ID, nil
}

// create moves a complete folder into place. Of several agents one succeeds.
func (s Store) create() error {
	draft, err := os.MkdirTemp(filepath.Dir(s.dir), ".jobs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	file, err := createSynced(filepath.Join(draft, identityFile), identity{Format: format, ID: rand.Text()})
	if err != nil {
		return err
	}
	_ = file.Close()
	_ = os.Remove(s.dir) // only if it is empty
	if err := os.Rename(draft, s.dir); err != nil {
		return err
	}
	syncDir(filepath.Dir(s.dir))
	return nil
}

// createSynced makes a new file whose first line is durable, or leaves none.
func createSynced[T any](path string, first T) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err = json.NewEncoder(file).Encode(first); err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(path)
		return nil, err
	}
	syncDir(filepath.Dir(path))
	return file, nil
}

// syncDir ignores errors, because some file systems cannot sync a folder.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// Release turns a journal into a tombstone. It needs no room on the disk.
func (s Store) Release(id string) error {
	if info, err := os.Stat(s.path(id)); err != nil || info.Size() == 0 {
		return nil
	}
	if err := os.Truncate(s.path(id), 0); err != nil {
		return err
	}
	_ = os.Chmod(s.path(id), releasedMode)
	_ = os.Remove(s.path(id) + draftSuffix) // a crash may have left one
	return nil
}

// Expire applies retention, sparing jobs that are running, and returns the ids
// that still have a journal.
func (s Store) Expire(running func(id string) bool) (ids []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		id, isJob := strings.CutSuffix(entry.Name(), extension)
		info, err := entry.Info()
		if !isJob || err != nil || CheckID(id) != nil {
			continue
		}
		switch age := time.Since(info.ModTime()); {
		case info.Size() == 0:
			if info.Mode().Perm() == releasedMode && age > keepReleased {
				_ = os.Remove(s.path(id))
			}
		case age > keepUnreleased && !running(id):
			_ = os.Truncate(s.path(id), 0)
		default:
			ids = append(ids, id)
		}
	}
	return ids
}
