package journal

import (
	"bufio"
	"context"
	"io"
	"os"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	// maxBatch is the size at which a batch of events is sent.
	maxBatch = 128 << 10
	// outputRate is how many bytes of a running command's output a follower gets each second.
	// At full speed, encoding and storing one flood would take the CPU from all other jobs.
	outputRate = 4 << 20
)

// view is a journal's state at one moment. grown is closed soon after it changes.
type view struct {
	size    int64
	last    uint64
	status  jobs.Status
	unsaved *jobs.Event
	grown   <-chan struct{}
	edition uint64
}

func (j *Journal) view() view {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return view{size: j.size, last: j.last, status: j.status, unsaved: j.unsaved, grown: j.grown, edition: j.edition}
}

// Follow yields the events past after, until the result. It reads them from
// the file, so a slow follower costs the job neither time nor memory.
func (j *Journal) Follow(ctx context.Context, after uint64, yield func([]jobs.Event) error) error {
	// A crash can take back events that were never synced. The result then has
	// a number that the follower has seen already.
	if now := j.view(); after > now.last || after == now.last && now.status == jobs.Lost {
		return jobs.Errorf(jobs.CodeLost, "job %s is lost: its journal has no event after number %d", j.id, after)
	}
	c := cursor{after: after, lines: bufio.NewReader(nil)}
	defer c.close()
	for {
		now := j.view()
		if c.file == nil || c.edition != now.edition {
			if err := j.reopen(&c); err != nil {
				return j.unreadable(err)
			}
			continue
		}
		for c.offset < now.size {
			batch, err := c.next(now.size)
			if err != nil {
				return j.unreadable(err)
			}
			if len(batch) > 0 {
				if err := yield(batch); err != nil {
					return err
				}
				j.pace(ctx, batch)
			}
		}
		if now.unsaved != nil && now.unsaved.Seq > after {
			result := *now.unsaved
			result.Skipped = result.Seq - c.after - 1
			return yield([]jobs.Event{result})
		}
		if now.status != "" {
			return nil
		}
		select {
		case <-now.grown:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// pace waits for as long as the output in a batch takes at outputRate. It waits
// no longer once the job has ended, so that a result is never held back.
func (j *Journal) pace(ctx context.Context, batch []jobs.Event) {
	var size int64
	for _, event := range batch {
		size += printed.Cost(event)
	}
	pause := time.Duration(size) * time.Second / outputRate
	if pause < gatherTime {
		return
	}
	paused, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	_ = j.Wait(paused)
}

func (j *Journal) unreadable(err error) error {
	return jobs.Errorf(jobs.CodeLost, "job %s is lost: its journal was removed or cannot be read: %v", j.id, err)
}

// cursor is a follower's place in the file.
type cursor struct {
	file   *os.File
	lines  *bufio.Reader
	offset int64
	// after is the last event that the follower has.
	after uint64
	// skip counts the next lines that surely hold no later event, and so are not decoded.
	skip uint64
	// edition is the journal's when file was opened.
	edition uint64
}

// reopen puts a cursor at the start of the file as it is now.
func (j *Journal) reopen(c *cursor) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c.close()
	c.file, err = os.Open(j.path)
	dropped := min(j.last-j.lines, c.after)
	c.offset = 0
	c.skip = c.after - dropped + 1 // the claim is a line too
	c.edition = j.edition
	return err
}

func (c *cursor) close() { _ = c.file.Close() }

// next reads one batch of the lines that lie before end.
func (c *cursor) next(end int64) (batch []jobs.Event, err error) {
	c.lines.Reset(io.NewSectionReader(c.file, c.offset, end-c.offset))
	for full := c.offset + maxBatch; c.offset < min(end, full); {
		line, err := c.lines.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		c.offset += int64(len(line))
		if c.skip > 0 {
			c.skip--
			continue
		}
		event, _, err := decode(line)
		if err != nil {
			return nil, err
		}
		if event.Seq > c.after {
			event.Skipped = event.Seq - c.after - 1
			batch = append(batch, event)
			c.after = event.Seq
		}
	}
	return batch, nil
}

// Wait returns once the journal has its result, without reading any event.
func (j *Journal) Wait(ctx context.Context) error {
	for now := j.view(); now.status == ""; now = j.view() {
		select {
		case <-now.grown:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
