package ui

import (
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// maxOutputBlocks bounds a pager that follows a command for days. It is more than a stored transcript takes.
const maxOutputBlocks = (16 << 20) / blockSize

// output is what a job's commands print, in a pager whose last block is the lines that are still redrawn.
type output struct {
	reader printed.Reader
	stream *Stream
	live   *Block
}

// add takes any event. It takes the live lines away, so that showLive can put them last again.
func (o *output) add(p *Pager, e jobs.Event) {
	if o.live != nil {
		p.remove(o.live)
		o.live = nil
	}
	text := o.reader.Add(e)
	if e.Result != nil {
		text += o.reader.End()
	}
	if text == "" {
		return
	}
	if o.stream == nil {
		o.stream = &Stream{Pager: p, Paint: Plain}
	}
	o.stream.Add(text)
	if p.Len() > maxOutputBlocks {
		p.cut(0, maxOutputBlocks/2)
		p.blocks[0].Set(func(s present.Style) string { return s.Faint("[... earlier output left out ...]") })
	}
}

func (o *output) showLive(p *Pager) {
	if live := o.reader.Live(); live != "" {
		o.live = p.Add(func(present.Style) string { return present.Clean(live) })
	}
}

// remove takes a block out. One that is no longer last is only emptied, which spares a search.
func (p *Pager) remove(b *Block) {
	b.Set(func(present.Style) string { return "" })
	if p.IsLast(b) {
		p.cut(p.Len()-1, p.Len())
	}
}

// cut takes some blocks out, and keeps the window on what it showed if that is left.
func (p *Pager) cut(from, to int) {
	p.blocks = slices.Delete(p.blocks, from, to)
	switch {
	case p.block >= to:
		p.block -= to - from
	case p.block >= from:
		p.block, p.line = max(from-1, 0), 0
	}
}
