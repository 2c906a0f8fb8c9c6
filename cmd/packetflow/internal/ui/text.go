package ui

import (
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// maxMarkdown is the longest reply that is rendered as Markdown, which takes
// the whole of it at once. A longer one is shown as it was written.
const maxMarkdown = 64 << 10

// Gap adds an empty line, unless the document is empty.
func (p *Pager) Gap() {
	if len(p.blocks) > 0 {
		p.Add(func(present.Style) string { return "\n" })
	}
}

// AddText adds text of any length.
func (p *Pager) AddText(text string, paint func(present.Style, string) string) {
	(&Stream{Pager: p, Paint: paint}).Add(text)
}

// AddMarkdown adds a model's text.
func (p *Pager) AddMarkdown(text string) {
	if len(text) > maxMarkdown {
		p.AddText(text, Plain)
		return
	}
	p.Add(func(s present.Style) string { return s.Markdown(text) })
}

// AddResult adds a run's result.
func (p *Pager) AddResult(run api.Run) {
	if len(run.Result) > maxMarkdown {
		text, _ := present.ResultText(run)
		p.AddText(text, Plain)
		return
	}
	p.Add(func(s present.Style) string { return s.Result(run) })
}

// Problem shows an error.
func Problem(err error) Render {
	return func(s present.Style) string {
		rows := Wrap(s.Advice(strings.TrimSpace(present.Clean(err.Error()))), s.Width-2)
		return s.Bad("✗ ") + strings.Join(rows, "\n  ")
	}
}

// Quoted is a Paint for what the user said.
func Quoted(s present.Style, text string) string {
	return present.Indent(strings.Join(Wrap(present.Clean(text), s.Width-2), "\n"), s.Accent("│")+" ")
}

// Plain is a Paint for text from elsewhere.
func Plain(_ present.Style, text string) string { return present.Clean(text) }
