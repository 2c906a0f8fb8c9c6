package model

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// piecesPerByte paces drafts: after this many pieces, each must be a byte
// longer. The first words come as they are written, and the longest reply makes
// some ten thousand events and not millions.
const piecesPerByte = 32

// progress bounds what one turn reports, over all of its attempts, because the
// caller may keep every event until the turn ends.
type progress struct {
	send    func(jobs.Event)
	drafted Size
	pieces  int
	pending strings.Builder
}

// draft reports more of the reply's text, now or along with what follows.
func (p *progress) draft(text string) error {
	p.drafted.Add(len(text))
	if err := p.drafted.Check(); err != nil {
		return err
	}
	p.pending.WriteString(text)
	if p.pending.Len() >= p.pieces/piecesPerByte {
		p.flush()
	}
	return nil
}

// flush reports the text that is waiting for more.
func (p *progress) flush() {
	if p.pending.Len() == 0 {
		return
	}
	p.pieces++
	p.send(jobs.Event{Kind: jobs.EventDraft, Text: p.pending.String()})
	p.pending.Reset()
}

// notice tells the user why the attempt is made again.
func (p *progress) notice(text string) { p.send(jobs.Event{Kind: jobs.EventNotice, Text: text}) }
