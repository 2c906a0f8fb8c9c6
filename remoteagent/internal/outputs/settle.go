package outputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"unicode/utf8"

	"github.com/packetflow/packetflow/jobs"
)

// Make creates the folder, if it is not there.
func (f Folder) Make() error {
	if err := makeFolder(f.Dir); err != nil {
		return fmt.Errorf("make the job's folder for outputs: %w", err)
	}
	return nil
}

// makeFolder tries again if another job removes the run's folder meanwhile, as each does that finds it empty.
func makeFolder(dir string) error {
	err := os.Mkdir(dir, 0o700)
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 100; tries++ {
		err = os.MkdirAll(dir, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Settle is for a job that has ended. It makes all of its outputs readable and lists
// them, or removes the folder if there are none. notice hears of what no fetch will bring.
func (f Folder) Settle(notice func(string)) (*jobs.Outputs, error) {
	if err := syscall.Rmdir(f.Dir); err == nil {
		_ = syscall.Rmdir(filepath.Dir(f.Dir)) // unless another job has outputs
		return nil, nil
	}
	if !f.Exists() {
		return nil, nil
	}
	openUp(f.Dir)
	var found jobs.Outputs
	var skipped []string
	_, err := f.Walk(func(e Entry) error {
		if e.Skip != "" {
			skipped = append(skipped, fmt.Sprintf("%q, since %s", e.Path, e.Skip))
		}
		switch {
		case e.Info.Mode().IsRegular():
			found.Add(jobs.Output{Path: asText(e.Path), Size: e.Info.Size()})
		case e.Link != "":
			found.Add(jobs.Output{Path: asText(e.Path)})
		}
		return nil
	})
	if len(skipped) > 0 {
		notice(fmt.Sprintf("%d of the outputs cannot be fetched, such as %s", len(skipped), skipped[0]))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the outputs in %s: %w", f.Dir, err)
	}
	if found.Count == 0 {
		_ = os.RemoveAll(f.Dir) // or else prune does
		_ = syscall.Rmdir(filepath.Dir(f.Dir))
		return nil, nil
	}
	return &found, nil
}

// asText quotes a name whose bytes JSON would replace.
func asText(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

// openUp lets the owner read every file below dir, and change every folder.
func openUp(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			allow(path, entry)
		}
		return nil
	})
}

func allow(path string, entry fs.DirEntry) {
	var needed fs.FileMode
	switch {
	case entry.IsDir():
		needed = 0o700
	case entry.Type().IsRegular():
		needed = 0o400
	}
	info, err := entry.Info()
	if err == nil && info.Mode()&needed != needed {
		_ = os.Chmod(path, info.Mode()|needed) // whatever needs it fails in turn
	}
}
