package present

import "strings"

// Patch colours the lines of a unified diff, which it must be given in order.
type Patch struct {
	Style
	inHunk bool
}

// Line paints one line, given without its newline.
func (p *Patch) Line(line string) string {
	line = Visible(line)
	switch {
	case strings.HasPrefix(line, "@@"):
		p.inHunk = true
		return p.Accent(line)
	case strings.HasPrefix(line, "diff "):
		p.inHunk = false
		return p.Bold(line)
	case !p.inHunk && (strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ")):
		return p.Bold(line)
	case strings.HasPrefix(line, "+"):
		return p.Good(line)
	case strings.HasPrefix(line, "-"):
		return p.Bad(line)
	}
	return line
}

// Diff colours a whole unified diff.
func (s Style) Diff(diff string) string {
	patch := Patch{Style: s}
	lines := strings.Split(diff, "\n")
	for i, line := range lines {
		lines[i] = patch.Line(line)
	}
	return strings.Join(lines, "\n")
}
