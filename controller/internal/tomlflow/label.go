package tomlflow

import (
	"strings"
)

// title names the step or the item.
func (s *step) title() string {
	if s.item == nil {
		return s.Name
	}
	return s.Name + ": " + itemLabel(s.value())
}

// itemLabel makes a label of a fan-out value, which may be a paragraph.
//
// Labels stand in evidence and in failures, which later steps' prompts quote. Replay hashes
// therefore cover them, and a change of even one character would repeat finished jobs.
func itemLabel(item string) string {
	const most = 48
	line, rest, _ := strings.Cut(strings.TrimSpace(item), "\n")
	if runes := []rune(line); len(runes) > most {
		return strings.TrimSpace(string(runes[:most-1])) + "…"
	}
	if rest != "" {
		return strings.TrimRight(line, ".: ")
	}
	return line
}
