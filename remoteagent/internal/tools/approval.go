package tools

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/packetflow/packetflow/jobs"
)

// maxDetail bounds what a permission question shows of a change.
const maxDetail = 48 << 10

// patch is how a file's lines change.
type patch struct {
	// lines are those of a unified diff's hunks.
	lines          []string
	added, removed int
}

// compare is blind to line endings, which the tools keep as they find them.
func compare(old, text string) (p patch) {
	plain := func(text string) []byte {
		text = strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		return []byte(text)
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", plain(old), "b", plain(text))), "+++ b\n")
	for line := range strings.Lines(hunks) {
		p.lines = append(p.lines, strings.TrimSuffix(line, "\n"))
		switch line[0] {
		case '+':
			p.added++
		case '-':
			p.removed++
		}
	}
	return p
}

// describe is what the user is asked to approve. Where there is no room for all
// of it, the lines that would be lost come before any other.
func (p patch) describe(verb, path string) string {
	title := fmt.Sprintf("%s %s (+%d -%d)\n", verb, path, p.added, p.removed)
	body := strings.Join(p.lines, "\n")
	if len(body) > maxDetail && p.removed > 0 {
		var removed strings.Builder
		removed.WriteString("[too long to show whole; these are the lines that it removes]")
		for _, line := range p.lines {
			if line[0] == '-' {
				removed.WriteString("\n" + line)
			}
		}
		body = removed.String()
	}
	return title + jobs.Clip(body, maxDetail)
}
