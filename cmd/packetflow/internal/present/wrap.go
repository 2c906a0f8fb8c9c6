package present

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// wrap breaks lines at spaces alone, so that a path or a flag can be copied.
// It leaves a table's rows, and text with too little room, to the terminal.
func wrap(text string, width int) string {
	if width < 20 || strings.HasPrefix(text, "|") {
		return text
	}
	var out strings.Builder
	for n, line := range strings.Split(text, "\n") {
		if n > 0 {
			out.WriteByte('\n')
		}
		used := 0
		for i, word := range strings.Split(line, " ") {
			size := ansi.StringWidth(word)
			switch {
			case i == 0:
			case used+1+size > width:
				out.WriteByte('\n')
				used = 0
			default:
				out.WriteByte(' ')
				used++
			}
			out.WriteString(word)
			used += size
		}
	}
	return out.String()
}

// hang puts first before the first line, and rest before the others.
func hang(text, first, rest string) string {
	return first + strings.ReplaceAll(text, "\n", "\n"+rest)
}
