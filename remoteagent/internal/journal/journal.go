package journal

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	// maxSize bounds a journal. Only the result may pass it.
	maxSize = 256 << 20
	// maxDrafts is the size past which drafts, which a message repeats, are dropped.
	maxDrafts = 64 << 20
	// maxEvent keeps an event inside one frame of the link.
	maxEvent = 16 << 20
	// gatherTime lets the events that nobody must answer share a frame.
	gatherTime = 10 * time.Millisecond
)

// Journal is one job's events. It is safe for concurrent use.
type Journal struct {
	Claim Claim

	id, path string

	mu     sync.Mutex
	file   *os.File // nil unless this daemon is writing
	size   int64    // of the whole lines; followers read no further
	last   uint64
	latest time.Time
	status jobs.Status // empty until the result
	// unsaved is a result that the disk had no room for.
	unsaved *jobs.Event
	// grown wakes the followers, and late does so after gatherTime.
	grown chan struct{}
	late  *time.Timer

	// lines counts the events in the file, and edition how often a trim has replaced that.
	lines, edition uint64
	keeper         printed.Keeper
	// stale are the events that the next trim drops.
	stale []uint64
}

// Append numbers, stamps and writes an event. After an error the journal is as
// it was before.
func (j *Journal) Append(event jobs.Event) (seq uint64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.status != "":
		return 0, fmt.Errorf("job %s has ended", j.id)
	case event.Kind == jobs.EventDraft && j.size > maxDrafts:
		return 0, nil
	case j.size > maxSize:
		return 0, fmt.Errorf("the job's journal has passed its limit of %d MiB: split the task", maxSize>>20)
	}
	event.Time = time.Now().UTC()
	if err := j.write(event); err != nil {
		return j.last, err
	}
	event.Seq = j.last
	if dropped, _ := j.keeper.Add(event); len(dropped) > 0 {
		j.trim(dropped)
	}
	return j.last, nil
}

func (j *Journal) write(event jobs.Event) error {
	event.Seq = j.last + 1
	line, err := encode(entryAt(j.lines+1, event))
	if err != nil {
		return fmt.Errorf("encode a %s event: %w", event.Kind, err)
	}
	if len(line) > maxEvent {
		return fmt.Errorf("a %s event of %d bytes is over the limit of %d MiB", event.Kind, len(line), maxEvent>>20)
	}
	if _, err := j.file.WriteAt(line, j.size); err != nil {
		_ = j.file.Truncate(j.size)
		return diskError(err)
	}
	j.advance(event, len(line))
	return nil
}

func (j *Journal) advance(event jobs.Event, size int) {
	j.size += int64(size)
	j.lines++
	j.last, j.latest = event.Seq, event.Time
	if event.Result != nil {
		j.status = event.Result.Status
	}
	switch {
	case j.grown == nil:
	case event.Result != nil || event.Question != nil:
		j.wake()
	case j.late == nil:
		j.late = time.AfterFunc(gatherTime, func() {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.wake()
		})
	}
}

func (j *Journal) wake() {
	if j.late != nil {
		j.late.Stop()
	}
	if j.grown != nil {
		close(j.grown)
	}
	j.grown, j.late = nil, nil
}

// Finish appends the result, and reports whether it is on disk. If it is not,
// this Journal still gives it to its followers.
func (j *Journal) Finish(result jobs.Result) (saved bool) {
	event := jobs.Event{Time: time.Now().UTC(), Kind: jobs.EventResult, Result: &result}
	if line, err := encode(entry{Event: event}); err != nil || len(line) > maxEvent-64 {
		event.Result = new(jobs.Failure(fmt.Errorf("the job's result is malformed, or over the limit of %d MiB", maxEvent>>20)))
		event.Result.Change = result.Change
	}
	return j.finish(event)
}

func (j *Journal) finish(event jobs.Event) (saved bool) {
	j.mu.Lock()
	saved = j.write(event) == nil
	if !saved {
		event.Seq = j.last + 1
		j.unsaved = &event
		j.advance(event, 0)
	}
	file := j.file
	j.file = nil
	j.mu.Unlock()
	// Followers need not wait for the disk: the controller stores what it reads.
	_ = file.Sync()
	_ = file.Close()
	return saved
}

// Finished reports whether the journal has its result.
func (j *Journal) Finished() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.status != ""
}
