package present

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Table is rows of cells, which may be painted.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// Field appends a row that names a value, unless the value is empty.
func (t *Table) Field(s Style, name, value string) {
	if value != "" {
		t.Add(s.Faint(name), value)
	}
}

// Header starts a table with a row of titles.
func (s Style) Header(titles ...string) Table {
	row := make([]string, len(titles))
	for i, title := range titles {
		row[i] = s.Faint(title)
	}
	return Table{row}
}

// Lines aligns the columns, leaving out those that are empty throughout. Rows
// are cut to width, so what matters least belongs last. Zero is no limit.
func (t Table) Lines(width int) []string {
	var widths []int
	for _, row := range t {
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(t))
	for n, row := range t {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
			}
		}
		lines[n] = Fit(strings.TrimRight(line.String(), " "), width)
	}
	return lines
}

// Text is Lines with a newline after each.
func (t Table) Text(width int) string {
	return strings.Join(slices.Concat(t.Lines(width), []string{""}), "\n")
}

// Wrapped is Text, but continues a long last cell below itself.
func (t Table) Wrapped(width int) string {
	var out strings.Builder
	for n, line := range t.Lines(0) {
		last := strings.TrimRight(t[n][len(t[n])-1], " ")
		lead := strings.TrimSuffix(line, last)
		inset := ansi.StringWidth(lead)
		out.WriteString(hang(wrap(last, width-inset), lead, strings.Repeat(" ", inset)) + "\n")
	}
	return out.String()
}
