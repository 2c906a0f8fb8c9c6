// Package outputs keeps the files that jobs leave in $PACKETFLOW_OUT, and lays them
// out for later jobs. It keeps these under the agent's state folder:
//
//	outputs/RUN/JOB           a job's $PACKETFLOW_OUT, if it has left anything
//	outputs/RUN/JOB.fetched   the Stamp of what was last fetched from it
//	outputs/RUN/.in/KEY       a $PACKETFLOW_IN, made of hard links
//	outputs/.none             the $PACKETFLOW_IN of a job that has no inputs
package outputs

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/remoteagent/internal/journal"
)

// Store is the outputs of all runs on a computer.
type Store struct{ dir string }

// In returns the store of a state folder.
func In(stateDir string) Store { return Store{filepath.Join(stateDir, "outputs")} }

// Folder is where one job's outputs lie. It does not exist if there are none.
type Folder struct{ Dir string }

// Of returns a job's folder. It fails only if an id is not valid.
func (s Store) Of(run, job string) (Folder, error) {
	for _, id := range []string{run, job} {
		if err := journal.CheckID(id); err != nil {
			return Folder{}, err
		}
	}
	return Folder{filepath.Join(s.dir, run, job)}, nil
}

// Exists reports whether the folder is there. A link in its place does not count.
func (f Folder) Exists() bool {
	info, err := os.Lstat(f.Dir)
	return err == nil && info.IsDir()
}

// open gives the folder as a root, out of which no link that the job has made can lead.
func (f Folder) open() (*os.Root, error) {
	if info, err := os.Lstat(f.Dir); err == nil && !info.IsDir() {
		return nil, errors.New("the job has put something else in place of its folder for outputs")
	}
	return os.OpenRoot(f.Dir)
}

func (f Folder) mark() string { return f.Dir + ".fetched" }

// markFetched records that the outputs were fetched as a Walk with this stamp saw
// them. If they have changed since, or change later, they count as not fetched.
//
// The mark is a link with the stamp as its target. Unlike a file, so short a link needs no
// block, and so it can be made on the full disk that the fetch is meant to relieve.
func (f Folder) markFetched(stamp Stamp) error {
	if !f.Exists() {
		return nil
	}
	if err := unlessGone(os.Remove(f.mark())); err != nil {
		return err
	}
	return os.Symlink(string(stamp), f.mark())
}

// fetched reports whether the outputs that have this stamp now were fetched.
func (f Folder) fetched(now Stamp) bool {
	marked, err := os.Readlink(f.mark())
	return err == nil && Stamp(marked) == now
}
