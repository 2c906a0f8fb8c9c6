// Package fetch brings jobs' outputs from a computer into a local folder. It
// trusts neither the computer nor what an earlier fetch has left half done.
//
// Files travel in pieces, many at once, and each with its SHA-256. A request
// names the hash of what is here already, and the computer sends only what
// differs. That one rule resumes a file, updates it, and tells whether it
// changed between two reads.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Job is one job whose outputs are wanted.
type Job struct {
	jobs.Input
	// Ended says that it writes no more. Count is then the number of files that it left, if known.
	Ended bool
	Count int
}

// Request is one fetch.
type Request struct {
	Run  string
	Jobs []Job
	// Narrowed says that the run has other jobs too, whose unfinished files must be kept.
	Narrowed bool
	// Dir is absolute. Prepare, if set, is called before that is made, once there is something to fetch.
	Dir     string
	Prepare func() error
	// Ledgers is the folder that remembers what fetches wrote.
	Ledgers string
	Force   bool
	// Progress hears how far the fetch is, and Notice what it waits for.
	Progress func(api.FetchProgress)
	Notice   func(string)
	// Later is given the step that lets a prune remove what was fetched. That syncs the disk, which the user need not wait for.
	Later func(func(context.Context) error)
}

// ErrNothing means that the jobs have no outputs. No folder was made.
var ErrNothing = errors.New("there are no outputs")

// progressInterval is how often Progress is called.
const progressInterval = 100 * time.Millisecond

// fetch is a Request under way.
type fetch struct {
	Request
	source jobs.OutputSource
	folder *folder
	ledger *ledger
	pace   *pace
	tally  *tally
	// stamps has, for each job, the computer's fingerprint of its listing. mark sends it back, to say which
	// outputs were fetched.
	stamps []string
}

// Do fetches what it can. A file that did not come is no error: the result tells of it.
func Do(ctx context.Context, source jobs.OutputSource, req Request) (api.Fetched, error) {
	f := &fetch{Request: req, source: source, pace: newPace(), tally: newTally(len(req.Jobs))}
	err := f.do(ctx)
	result := f.tally.result()
	result.Run, result.Dir = req.Run, req.Dir
	if isFull(err) {
		err = fmt.Errorf("the disk of %s is full: make room and fetch again, which goes on from here, "+
			"or name another folder with --to", req.Dir)
	}
	return result, err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (f *fetch) do(ctx context.Context) error {
	files, err := f.list(ctx)
	if err != nil {
		return err
	}
	f.folder, err = openFolder(f.Request)
	if err != nil {
		return fmt.Errorf("cannot fetch into %s: %w", f.Dir, err)
	}
	defer f.folder.root.Close()
	f.ledger, err = openLedger(ctx, f.Ledgers, f.Dir, f.Notice)
	if err != nil {
		return err
	}
	defer f.ledger.close()
	if err := f.folder.begin(); err != nil {
		return fmt.Errorf("cannot fetch into %s: %w", f.Dir, err)
	}
	whole := false
	defer func() { f.folder.end(whole) }()

	files, err = f.plan(ctx, files)
	if err != nil {
		return err
	}
	defer f.report()()
	for len(files) > 0 {
		files, err = f.pass(ctx, files)
		if err != nil {
			return err
		}
	}
	whole = f.tally.result().Complete && !f.Narrowed
	f.mark()
	return nil
}

// report calls Progress until stop is called.
func (f *fetch) report() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			f.Progress(f.tally.progress())
			select {
			case <-ticker.C:
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// mark tells the computer of the jobs whose outputs are all here, once a power cut can no longer take them.
func (f *fetch) mark() {
	var whole []jobs.OutputMark
	for i, job := range f.Jobs {
		if f.stamps[i] != "" && f.tally.hasAllOf(i) {
			whole = append(whole, jobs.OutputMark{Input: job.Input, Stamp: f.stamps[i]})
		}
	}
	if len(whole) == 0 {
		return
	}
	f.Later(func(ctx context.Context) error {
		dir, err := os.Open(f.Dir)
		if err != nil {
			return err
		}
		defer dir.Close()
		if err := syncDisk(dir); err != nil {
			return fmt.Errorf("sync the disk of %s: %w", f.Dir, err)
		}
		return f.source.MarkOutputsFetched(ctx, whole)
	})
}
