package swap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The journal is a folder in the git folder. planFile is written before any
// spare file, and says where those are. swappingFile exists for just as long
// as the checkout may hold a part of the changes.
const (
	journalDir   = "packetflow-apply"
	planFile     = "plan"
	swappingFile = "swapping"
)

type journal struct {
	checkout Checkout
	// Beside, if set, starts the names of spare files that lie in the working
	// tree. Otherwise they lie in the journal's folder, where nobody sees them.
	Beside string `json:"beside,omitempty"`
	Keep   []byte `json:"keep,omitempty"`
	Steps  []step `json:"steps"`
}

func (c Checkout) journalPath(name string) string { return filepath.Join(c.GitDir, journalDir, name) }

func (j *journal) target(i int) string { return filepath.Join(j.checkout.Top, string(j.Steps[i].Path)) }

// spare names the "new" or the "old" file of a step.
func (j *journal) spare(i int, age string) string {
	if j.Beside == "" {
		return j.checkout.journalPath(fmt.Sprint(i, ".", age))
	}
	return filepath.Join(j.checkout.Top, string(j.Steps[i].Near), fmt.Sprint(j.Beside, "-", i, ".", age))
}

// write stores the journal under a name, whole or not at all.
func (j *journal) write(name string) error {
	path := j.checkout.journalPath(name)
	data, err := json.Marshal(j)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = writeFile(path+".new", bytes.NewReader(data), 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return failure(j.checkout.GitDir, err)
	}
	flushFolder(filepath.Dir(path))
	flushFolder(j.checkout.GitDir)
	return nil
}

// read returns the journal under a name, or nil if there is none.
func (c Checkout) read(name string) (*journal, error) {
	data, err := os.ReadFile(c.journalPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j := &journal{checkout: c}
	err = json.Unmarshal(data, j)
	strays := slices.ContainsFunc(j.Steps, func(s step) bool { return !s.staysInside() })
	if err != nil || strays || strings.Contains(j.Beside, "/") {
		return nil, fmt.Errorf("%s is damaged: take any file that you miss from its folder, and remove that folder", c.journalPath(name))
	}
	return j, nil
}

// settle records that the checkout has all of the changes, or none.
func (j *journal) settle() error {
	if err := os.Remove(j.checkout.journalPath(swappingFile)); err != nil {
		return failure(j.checkout.GitDir, err)
	}
	flushFolder(j.checkout.journalPath(""))
	return nil
}

// close removes the spare files, the folders that were emptied, and the journal.
func (j *journal) close() error {
	for i, s := range j.Steps {
		if j.Beside != "" {
			if err := errors.Join(os.RemoveAll(j.spare(i, "new")), os.RemoveAll(j.spare(i, "old"))); err != nil {
				return err
			}
		}
		if s.Action == remove {
			j.removeEmptied(string(s.Path))
		}
	}
	return os.RemoveAll(j.checkout.journalPath(""))
}

func (j *journal) removeEmptied(path string) {
	for _, dir := range slices.Backward(parents(path)) {
		if dir == string(j.Keep) || !j.checkout.isFolder(dir) {
			return
		}
		if err := os.Remove(filepath.Join(j.checkout.Top, dir)); err != nil {
			return // it is not empty
		}
	}
}
