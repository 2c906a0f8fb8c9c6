package ui

import (
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// Render gives clean text, painted and laid out for a style.
type Render func(present.Style) string

// Block is a short part of a document. It is rendered only when it is in sight.
type Block struct {
	render Render
	style  present.Style
	lines  []string
}

// Set replaces what the block shows. One that renders nothing takes no line.
func (b *Block) Set(render Render) { b.render, b.lines = render, nil }

func (b *Block) layOut(s present.Style) []string {
	if b.lines == nil || b.style != s {
		b.style, b.lines = s, Wrap(b.render(s), s.Width)
	}
	return b.lines
}

// Pager shows a window on a document of any length. Its place is a block and a
// line in it, so no work depends on how much lies out of sight.
type Pager struct {
	// Follow keeps the end in sight as the document grows.
	Follow bool

	blocks      []*Block
	block, line int
	style       present.Style
	height      int
	atEnd       bool
}

// Add appends a block.
func (p *Pager) Add(render Render) *Block {
	b := &Block{render: render}
	p.blocks = append(p.blocks, b)
	return b
}

// Len counts the blocks.
func (p *Pager) Len() int { return len(p.blocks) }

// IsLast reports whether nothing has been added since b.
func (p *Pager) IsLast(b *Block) bool { return len(p.blocks) > 0 && p.blocks[len(p.blocks)-1] == b }

// Clear empties the document.
func (p *Pager) Clear() { p.blocks, p.block, p.line = nil, 0, 0 }

// Key scrolls, and reports whether key is for that.
func (p *Pager) Key(key string) bool {
	by, ok := motion(key, p.height)
	if ok {
		p.Scroll(by)
	}
	return ok
}

// Scroll moves the window by some lines. Reaching the end follows it.
func (p *Pager) Scroll(by int) {
	switch by {
	case far:
	case -far:
		p.block, p.line = 0, 0
	default:
		p.move(by)
	}
	p.Follow = by == far || len(p.from(p.height+1)) <= p.height
}

func (p *Pager) move(by int) {
	p.line += by
	for p.line < 0 && p.block > 0 {
		p.block--
		p.line += len(p.blocks[p.block].layOut(p.style))
	}
	p.line = max(p.line, 0)
	for p.block < len(p.blocks)-1 && p.line >= len(p.blocks[p.block].layOut(p.style)) {
		p.line -= len(p.blocks[p.block].lines)
		p.block++
	}
}

// from gives up to n lines from the window's top.
func (p *Pager) from(n int) (lines []string) {
	for i, skip := p.block, p.line; i < len(p.blocks) && len(lines) < n; i, skip = i+1, 0 {
		all := p.blocks[i].layOut(p.style)
		all = all[min(skip, len(all)):]
		lines = append(lines, all[:min(len(all), n-len(lines))]...)
	}
	return lines
}

// Lines gives what is in sight, each line after a margin of one column.
func (p *Pager) Lines(s present.Style, height int) []string {
	s.Width -= 2
	p.style, p.height = s, max(height, 0)
	var lines []string
	if !p.Follow {
		lines = p.from(p.height + 1)
	}
	p.atEnd = len(lines) <= p.height
	if p.atEnd {
		p.block, p.line = len(p.blocks), 0
		p.move(-p.height)
		lines = p.from(p.height)
	}
	lines = slices.Clip(lines[:min(len(lines), p.height)])
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}

// AtEnd reports whether the last Lines reached the end.
func (p *Pager) AtEnd() bool { return p.atEnd }

// Place says roughly where the window is. It is empty when all is in sight.
func (p *Pager) Place() string {
	switch top := p.block == 0 && p.line == 0; {
	case top && p.atEnd:
		return ""
	case top:
		return "top"
	case p.atEnd:
		return "end"
	}
	within := float64(p.line) / float64(max(len(p.blocks[p.block].lines), 1))
	return fmt.Sprintf("%.0f%%", min(100*(float64(p.block)+within)/float64(len(p.blocks)), 99))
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
