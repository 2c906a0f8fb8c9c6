package fetch

import (
	"cmp"
	"errors"
	"os"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxReads is how often a file is read before it is given up as one that keeps changing.
	maxReads = 3
	// syncSize is the size from which a file is synced before it gets its name. For small ones that would take most of the time.
	syncSize = 16 << 20
)

// transfer is one pass over one file. Its pieces are answered in any order, and side by side.
type transfer struct {
	*file

	mu sync.Mutex
	// asked is how many of its bytes are in pieces, and unanswered counts those pieces.
	asked      int64
	allAsked   bool
	unanswered int
	// local is the partial file, or the one that is compared. It held so many bytes before this pass.
	local  *os.File
	held   int64
	opened bool

	// differs says that some piece was not here already.
	differs bool
	changed *jobs.OutputState
	err     error
	// abandoned says that the fetch is ending.
	abandoned bool
}

// nextPiece has at most so many bytes. An empty file has one piece, and an
// empty piece ends a transfer whose outcome is known.
func (t *transfer) nextPiece(most int) piece {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := piece{of: t, offset: t.asked, length: int(min(t.Size-t.asked, int64(most)))}
	if t.err != nil || t.comparing && t.differs {
		p.length = 0
	}
	t.asked += int64(p.length)
	t.allAsked = t.asked == t.Size || p.length == 0
	t.unanswered++
	return p
}

func (t *transfer) heard(same bool, changed *jobs.OutputState, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.differs = t.differs || !same
	t.changed, t.err = cmp.Or(changed, t.changed), cmp.Or(t.err, err)
}

// progress returns how many more bytes of the file now count as done. Those of later passes have counted already.
func (t *transfer) progress(bytes int) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	more := min(int64(bytes), t.uncounted)
	t.uncounted -= more
	return more
}

// answered counts a piece, and reports whether it was the last. fatal is the error of its call.
func (t *transfer) answered(fatal error) (last bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.abandoned = t.abandoned || fatal != nil
	t.unanswered--
	return t.allAsked && t.unanswered == 0
}

func (t *transfer) close() error {
	if t.local == nil {
		return nil
	}
	return t.local.Close()
}

// open gives the local file, and how many bytes of it may be right.
func (f *fetch) open(t *transfer) (_ *os.File, held int64, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.opened || t.err != nil {
		return t.local, t.held, t.err
	}
	t.opened = true
	if t.comparing {
		t.local, t.err = f.folder.root.OpenFile(t.name, os.O_RDONLY, 0)
		t.held = t.Size
		return t.local, t.held, t.err
	}
	t.local, t.err = f.folder.openPartial(t.partial, t.Mode&0o755|0o600)
	switch {
	case t.err != nil:
	case f.wasBegun(t.file):
		t.held = t.Size
		t.err = t.local.Truncate(t.Size)
		if t.reads == 0 {
			t.held = min(t.held, f.folder.leftover[t.partial])
		}
	case hasGrown(t.file):
		t.held, t.err = f.folder.copyInto(t.local, t.name, t.found.Size)
	}
	return t.local, t.held, t.err
}

// wasBegun reports whether the file has a partial one already.
func (f *fetch) wasBegun(one *file) bool {
	return one.reads > 0 || f.folder.leftover[one.partial] > 0
}

// hasGrown reports whether an earlier fetch may have brought the start of the file, as of a log.
func hasGrown(one *file) bool { return one.ours && one.found.Size < one.Size }

// have returns the hash of what is here of a piece, or nil.
func (f *fetch) have(p piece, scratch []byte) []byte {
	t := p.of
	if p.length == 0 || !t.comparing && !f.wasBegun(t.file) && !hasGrown(t.file) {
		return nil
	}
	local, held, err := f.open(t)
	if err != nil || p.offset+int64(p.length) > held {
		return nil
	}
	if _, err := local.ReadAt(scratch, p.offset); err != nil {
		return nil
	}
	return sum(scratch)
}

func (f *fetch) write(t *transfer, data []byte, offset int64) error {
	local, _, err := f.open(t)
	if err == nil {
		_, err = local.WriteAt(data, offset)
	}
	return err
}

// outcome is what a pass made of a file: it must be read again, or is here, or neither.
type outcome struct {
	again bool
	made  *record
}

var errRestless = errors.New("it kept changing while it was read: fetch again when the job has written it")

// settle decides what becomes of a file whose pieces are all answered. Its error is one that ends the whole fetch.
func (f *fetch) settle(t *transfer) (outcome, error) {
	defer t.close()
	if t.abandoned {
		return outcome{}, nil
	}
	result, err := outcome{}, t.err
	switch {
	case err != nil:
	case t.comparing:
		result, err = f.settleComparison(t)
	default:
		result, err = f.settleRead(t)
	}
	if isFull(err) {
		return result, err
	}
	if err != nil {
		f.refuse(t.file, err)
		f.folder.removePartial(t.partial)
	}
	if !result.again {
		f.tally.finish(t.uncounted)
	}
	return result, nil
}

func (f *fetch) settleComparison(t *transfer) (outcome, error) {
	if !t.differs && t.changed == nil {
		f.arrived(t.file, true)
		return outcome{made: new(f.recordOf(t.file, *t.found))}, nil
	}
	if !t.ours && !f.Force {
		return outcome{}, errTaken
	}
	t.comparing = false
	f.tally.advance(t.uncounted - t.counts)
	t.uncounted = t.counts
	return outcome{again: true}, nil
}

// settleRead takes a file that did not change, or of which two reads in a row gave the same bytes.
func (f *fetch) settleRead(t *transfer) (outcome, error) {
	t.reads++
	agreed := t.reads > 1 && !t.differs
	switch {
	case t.changed == nil && (agreed || !f.isRestless(t.file)):
	case t.reads == maxReads && agreed:
		t.Stamp = 0
		f.tally.note(t.Job, api.FetchGrowing, t.name, "it is still being written")
	case t.reads == maxReads:
		return outcome{}, errRestless
	case t.reads == 1 && t.changed != nil && t.changed.Size >= 0:
		// Only the second read may have another size, so that the third can confirm it.
		t.OutputState = *t.changed
		return outcome{again: true}, nil
	default:
		return outcome{again: true}, nil
	}
	made, err := f.finish(t)
	if err != nil {
		return outcome{}, err
	}
	f.arrived(t.file, false)
	return outcome{made: &made}, nil
}

// finish closes a whole file, and places it.
func (f *fetch) finish(t *transfer) (record, error) {
	local, _, err := f.open(t)
	if err == nil && t.Size >= syncSize {
		err = local.Sync()
	}
	if err != nil {
		return record{}, err
	}
	t.local = nil
	if err := local.Close(); err != nil { // NFS reports a full disk only now
		return record{}, err
	}
	return f.place(t.file)
}
