package main

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// A cell's size, and the room around the screen, in pixels.
const cellWidth, cellHeight, margin, titleBar = 8.4, 19.0, 14.0, 34.0

const background, foreground, faint = "#14171c", "#d8dee9", "#8590a0"

var palette = map[ansi.BasicColor]string{ansi.Red: "#f47067", ansi.Green: "#6bc46d", ansi.Yellow: "#e3b341", ansi.Cyan: "#56c8d8"}

// stroke is a character drawn as a shape, since fonts leave gaps between
// those that must join. It spans a part of its cell, and is centred in height.
type stroke struct{ from, to, height float64 }

var strokes = map[string]stroke{"─": {0, 1, 1}, "━": {0, 1, 5}, "╺": {0.5, 1, 5}, "╸": {0, 0.5, 5}, "▌": {0, 0.5, cellHeight}}

// svg draws a screen as a window. Every word is placed and sized by its cells,
// so the columns hold in any monospace font.
func svg(screen *vt.Emulator, title string) string {
	var out strings.Builder
	width := float64(screen.Width())*cellWidth + 2*margin
	height := float64(screen.Height())*cellHeight + titleBar + margin
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" role="img" `+
		`font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="14">`+"\n<title>The Workflow View</title>\n",
		width, height)
	fmt.Fprintf(&out, `<rect width="%.0f" height="%.0f" rx="8" fill="%s"/>`+"\n", width, height, background)
	fmt.Fprintf(&out, `<text x="%.0f" y="21" text-anchor="middle" font-size="12" fill="%s">%s</text>`+"\n",
		width/2, faint, html.EscapeString(title))
	for y := range screen.Height() {
		for x := 0; x < screen.Width(); {
			first := screen.CellAt(x, y)
			text := first.Content
			cells := 1
			for ; x+cells < screen.Width() && joins(first, screen.CellAt(x+cells, y)); cells++ {
				text += screen.CellAt(x+cells, y).Content
			}
			draw(&out, first, text, margin+float64(x)*cellWidth, titleBar+float64(y)*cellHeight, float64(cells)*cellWidth)
			x += cells
		}
	}
	return out.String() + "</svg>\n"
}

// joins reports whether next belongs to the word or the line that first begins.
func joins(first, next *uv.Cell) bool {
	isLetter := func(c *uv.Cell) bool { return len(c.Content) == 1 && c.Content != " " }
	repeats := first.Content == next.Content && (first.Content == " " || first.Content == "─" || first.Content == "━")
	return first.Style.Equal(&next.Style) && (repeats || isLetter(first) && isLetter(next))
}

func draw(out *strings.Builder, cell *uv.Cell, text string, x, y, width float64) {
	box := func(x, width, height float64, fill string) {
		fmt.Fprintf(out, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.0f" fill="%s" shape-rendering="crispEdges"/>`+"\n",
			x, y+(cellHeight-height)/2, width, height, fill)
	}
	attrs := cell.Style.Attrs
	ink := foreground
	if color, ok := cell.Style.Fg.(ansi.BasicColor); ok {
		ink = palette[color]
	} else if attrs&uv.AttrFaint != 0 {
		ink = faint
	}
	weight := ""
	if attrs&uv.AttrBold != 0 {
		weight = ` font-weight="bold"`
	}
	if attrs&uv.AttrReverse != 0 {
		box(x, width, cellHeight, ink)
		ink = background
	}
	if s, ok := strokes[cell.Content]; ok {
		box(x+s.from*cellWidth, width-(1-s.to+s.from)*cellWidth, s.height, ink)
	} else if strings.TrimSpace(text) != "" {
		fmt.Fprintf(out, `<text x="%.1f" y="%.0f" textLength="%.1f" fill="%s"%s>%s</text>`+"\n",
			x, y+14, width, ink, weight, html.EscapeString(text))
	}
}
