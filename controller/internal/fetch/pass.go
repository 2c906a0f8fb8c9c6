package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/jobs"
)

// pieceWeight is what a piece counts for beside its bytes. It bounds the pieces of a batch.
const pieceWeight = 512

// piece is a range of a file.
type piece struct {
	of     *transfer
	offset int64
	length int
}

// batch is the pieces of one call.
type batch struct {
	pieces        []piece
	bytes, weight int
}

// pass reads each of the files once, and returns those that must be read again.
// Many small files share a call, and a large one is spread over many.
func (f *fetch) pass(ctx context.Context, files []*file) (again []*file, _ error) {
	calls, callCtx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	var next batch
	send := func() {
		sent := next
		next = batch{}
		done := f.pace.take(callCtx, sent.weight)
		calls.Go(func() error {
			defer done()
			unsettled, err := f.exchange(callCtx, sent)
			mu.Lock()
			defer mu.Unlock()
			again = append(again, unsettled...)
			return err
		})
	}
	for _, one := range files {
		t := &transfer{file: one}
		for !t.allAsked && callCtx.Err() == nil {
			most := f.pace.batchSize()
			p := t.nextPiece(most)
			if len(next.pieces) > 0 && next.weight+p.length > most {
				send()
			}
			next.pieces = append(next.pieces, p)
			next.bytes += p.length
			next.weight += p.length + pieceWeight
		}
		if callCtx.Err() != nil {
			defer t.close() // it will never be settled
			break
		}
	}
	send()
	err := calls.Wait()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return again, err
}

var buffers = sync.Pool{New: func() any { return new([jobs.MaxOutputRead]byte) }}

// exchange makes one call, stores what it brings, and settles the files whose last pieces these are.
func (f *fetch) exchange(ctx context.Context, b batch) (again []*file, err error) {
	buffer := buffers.Get().(*[jobs.MaxOutputRead]byte)
	defer buffers.Put(buffer)
	read := f.request(b, buffer[:])
	data := buffer[:b.bytes]
	parts, err := f.source.ReadOutputs(ctx, read, data)
	if err == nil && !fits(parts, b) {
		err = errors.New("protocol error: the computer sent other pieces than were asked for")
	}
	var made []record
	for i, p := range b.pieces {
		if err == nil {
			err = f.store(p, parts[i], read.Pieces[i].Have, data[:parts[i].Sent])
			data = data[parts[i].Sent:]
		}
		if !p.of.answered(err) {
			continue
		}
		outcome, settleErr := f.settle(p.of)
		err = errors.Join(err, settleErr)
		if outcome.again {
			again = append(again, p.of.file)
		} else if outcome.made != nil {
			made = append(made, *outcome.made)
		}
	}
	return again, errors.Join(err, f.ledger.add(made))
}

// request names the pieces, each with the hash of what is here of it.
func (f *fetch) request(b batch, scratch []byte) jobs.OutputRead {
	read := jobs.OutputRead{Pieces: make([]jobs.OutputPiece, len(b.pieces))}
	for i, p := range b.pieces {
		job := f.Jobs[p.of.Job].Input
		if !slices.Contains(read.Jobs, job) {
			read.Jobs = append(read.Jobs, job)
		}
		read.Pieces[i] = jobs.OutputPiece{
			Job: slices.Index(read.Jobs, job), Path: p.of.Path, Offset: p.offset, Length: p.length, Stamp: p.of.Stamp,
			Have: f.have(p, scratch[:p.length]),
		}
	}
	return read
}

// fits reports whether the parts lie within the buffer of a batch.
func fits(parts []jobs.OutputPart, b batch) bool {
	return slices.EqualFunc(parts, b.pieces, func(part jobs.OutputPart, p piece) bool { return part.Sent >= 0 && part.Sent <= p.length })
}

var (
	errGone    = errors.New("it went away while it was read")
	errDamaged = errors.New("it did not match its hash")
)

// store checks a part and writes it. Its error is one that ends the whole fetch.
func (f *fetch) store(p piece, part jobs.OutputPart, have, data []byte) error {
	t := p.of
	same := len(data) == 0 && have != nil && bytes.Equal(part.Sum, have)
	var err error
	switch {
	case part.Gone:
		err = errGone
	case part.Problem != "":
		err = errors.New(part.Problem)
	case same, t.comparing: // there is nothing to write
	case len(data) < p.length && part.Changed != nil: // the file has shrunk, and is read again
	case len(data) < p.length || !bytes.Equal(part.Sum, sum(data)):
		err = errDamaged
	default:
		err = f.write(t, data, p.offset)
	}
	f.tally.received(len(data))
	t.heard(same || p.length == 0, part.Changed, err)
	if isFull(err) {
		return err
	}
	f.tally.advance(t.progress(p.length))
	return nil
}

func sum(data []byte) []byte {
	hash := sha256.Sum256(data)
	return hash[:]
}
