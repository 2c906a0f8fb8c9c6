package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Wrap breaks text into lines of at most width columns, keeping their indent.
// Each line begins with the paint that the one before left on.
func Wrap(text string, width int) []string {
	lines := []string{}
	var paint []string
	add := func(line string) {
		lines = append(lines, strings.Join(paint, "")+line)
		paint = paintAfter(paint, line)
	}
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		if width <= 0 || ansi.StringWidth(line) <= width {
			add(line)
			continue
		}
		indent := line[:min(len(line)-len(strings.TrimLeft(line, " ")), width/2)]
		for part := range strings.SplitSeq(wrapAtSpaces(line[len(indent):], width-len(indent)), "\n") {
			add(indent + part)
		}
	}
	return lines
}

// wrapAtSpaces keeps words with hyphens whole, so that a flag can be read and copied. ansi.Wrap
// always breaks at a hyphen, so a code point that Unicode keeps out of all text stands in for each.
func wrapAtSpaces(line string, width int) string {
	const standIn = "\ufdd0"
	return strings.ReplaceAll(ansi.Wrap(strings.ReplaceAll(line, "-", standIn), width, ""), standIn, "-")
}

// paintAfter gives the sequences in force after line. A present.Style closes
// each that it opens, innermost first.
func paintAfter(open []string, line string) []string {
	for {
		_, rest, _ := strings.Cut(line, "\x1b[")
		code, rest, found := strings.Cut(rest, "m")
		switch line = rest; {
		case !found:
			return open
		case code == "22" || code == "23" || code == "39":
			open = open[:max(len(open)-1, 0)]
		default:
			open = append(open, "\x1b["+code+"m")
		}
	}
}
