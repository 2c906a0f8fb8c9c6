package outputs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
)

// Runs lists the runs that have outputs or views.
func (s Store) Runs() ([]string, error) { return foldersIn(s.dir) }

func foldersIn(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, unlessGone(err)
}

// Leftovers describes the outputs of each of a run's jobs. An item's Name is its Folder's Dir.
func (s Store) Leftovers(run string) (items []jobs.Leftover, _ error) {
	names, err := foldersIn(filepath.Join(s.dir, run))
	for _, job := range names {
		f := Folder{filepath.Join(s.dir, run, job)}
		item := jobs.Leftover{Run: run, Kind: jobs.LeftoverOutputs, Name: f.Dir}
		stamp, unreadable := f.Walk(func(e Entry) error {
			item.Unfetched = item.Unfetched || !e.Info.IsDir() || e.Skip != ""
			if e.Info.Mode().IsRegular() {
				item.Size += e.Info.Size()
			}
			return nil
		})
		item.Unfetched = unreadable != nil || item.Unfetched && !f.fetched(stamp)
		items = append(items, item)
	}
	return items, err
}

// Remove deletes the outputs, and the record of their fetch.
func (f Folder) Remove() error {
	openUp(f.Dir)
	return errors.Join(os.RemoveAll(f.Dir), unlessGone(os.Remove(f.mark())))
}

// DropViews removes a run's views, which would keep the room of outputs that have
// gone, and the run's folder if nothing else is left in it.
func (s Store) DropViews(run string) error {
	err := os.RemoveAll(filepath.Join(s.dir, run, viewsName))
	_ = syscall.Rmdir(filepath.Join(s.dir, run))
	return err
}
