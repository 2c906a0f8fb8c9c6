package ui

import (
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
