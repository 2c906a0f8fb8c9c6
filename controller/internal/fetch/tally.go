package fetch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// maxNotes bounds the notes of each kind.
const maxNotes = 100

// tally counts what a fetch has done. It is safe for concurrent use.
type tally struct {
	mu      sync.Mutex
	fetched api.Fetched
	done    api.FetchProgress
	noted   map[api.FetchNoteKind]int
	// lacking says of each job whether something of its outputs is not here.
	lacking []bool
}

func newTally(jobCount int) *tally {
	return &tally{noted: map[api.FetchNoteKind]int{}, lacking: make([]bool, jobCount)}
}

// expect adds a file to those that the progress is of.
func (t *tally) expect(size int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done.TotalFiles++
	t.done.TotalBytes += size
}

func (t *tally) advance(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done.Bytes += bytes
}

// finish counts an expected file as dealt with, and the rest of its bytes.
func (t *tally) finish(rest int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done.Files++
	t.done.Bytes += rest
}

func (t *tally) received(bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fetched.Received += int64(bytes)
}

func (t *tally) arrived(size int64, skipped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fetched.Files++
	t.fetched.Bytes += size
	if skipped {
		t.fetched.Skipped++
	}
}

func (t *tally) note(job int, kind api.FetchNoteKind, path, detail string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lacking[job] = t.lacking[job] || kind == api.FetchFailed || kind == api.FetchKept || kind == api.FetchGrowing
	t.noted[kind]++
	if t.noted[kind] > maxNotes {
		t.fetched.MoreNotes++
		return
	}
	note := api.FetchNote{Path: jobs.Clip(escapeInvalid(path), maxPath), Kind: kind, Detail: jobs.Clip(escapeInvalid(detail), 500)}
	t.fetched.Notes = append(t.fetched.Notes, note)
}

func (t *tally) hasAllOf(job int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.lacking[job]
}

func (t *tally) progress() api.FetchProgress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.done
}

func (t *tally) result() api.Fetched {
	t.mu.Lock()
	defer t.mu.Unlock()
	result := t.fetched
	result.Kept, result.Failed = t.noted[api.FetchKept], t.noted[api.FetchFailed]
	result.Complete = result.Kept+result.Failed == 0
	result.Notes = append([]api.FetchNote{}, result.Notes...)
	slices.SortFunc(result.Notes, func(a, b api.FetchNote) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path)) })
	return result
}
