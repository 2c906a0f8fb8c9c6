package fetch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// The limits of one listing, which is held in memory.
const (
	maxFiles     = 1_000_000
	maxNameBytes = 128 << 20
	maxPath      = 4096
	maxBytes     = 1 << 60
	// maxCuts ends a listing that the link never stays up long enough to finish.
	maxCuts = 10
)

// list asks for the jobs' files, and times the link meanwhile.
func (f *fetch) list(ctx context.Context) ([]*file, error) {
	var timing sync.WaitGroup
	defer timing.Wait()
	timing.Go(func() {
		began := time.Now()
		if _, err := f.source.ReadOutputs(ctx, jobs.OutputRead{}, nil); err == nil {
			f.pace.timed(time.Since(began))
		}
	})
	of := make([]jobs.Input, len(f.Jobs))
	for i, job := range f.Jobs {
		of[i] = job.Input
	}
	for range maxCuts {
		found := listing{counts: make([]int, len(of))}
		stamps, err := f.source.ListOutputs(ctx, of, found.add)
		switch {
		case errors.Is(err, jobs.ErrInterrupted):
			continue
		case err != nil:
			return nil, err
		case len(stamps) != len(of):
			return nil, errors.New("protocol error: the computer did not list every job")
		case len(found.files) == 0:
			return nil, ErrNothing
		}
		f.stamps = stamps
		for i, job := range f.Jobs {
			if lacking := job.Count - found.counts[i]; lacking > 0 {
				f.tally.note(i, api.FetchFailed, job.Path,
					fmt.Sprintf("the computer no longer has %d of the %d files that this job left", lacking, job.Count))
			}
		}
		return found.files, nil
	}
	return nil, jobs.Errorf(jobs.CodeUnreachable, "the list of outputs was cut %d times: try again on a steadier connection", maxCuts)
}

// listing collects what a computer lists, within the limits.
type listing struct {
	files []*file
	// counts has the number of files of each job.
	counts    []int
	nameBytes int
	bytes     int64
}

func (l *listing) add(entries []jobs.OutputEntry) error {
	for _, entry := range entries {
		if entry.Job < 0 || entry.Job >= len(l.counts) || entry.Size < 0 || entry.Size > maxBytes-l.bytes {
			return errors.New("protocol error: the computer listed a file that cannot exist")
		}
		l.bytes += entry.Size
		l.nameBytes += len(entry.Path) + len(entry.Link) + len(entry.Problem) + len(entry.LeftOut)
		if len(l.files) == maxFiles || l.nameBytes > maxNameBytes {
			return fmt.Errorf("one fetch takes at most %d files, with %d MiB of names: "+
				"fetch one job at a time with --job, or have the job pack its files into an archive", maxFiles, maxNameBytes>>20)
		}
		l.counts[entry.Job]++
		l.files = append(l.files, &file{OutputEntry: entry})
	}
	return nil
}
