package scriptflow

import (
	"encoding/json"
	"strings"
)

// firstWords gives the start of a text's first line, which labels a call that has no label of its own.
//
// A label names the folder in which later calls find the job's outputs, and replay hashes cover
// that name. So a change of even one character would repeat finished jobs.
func firstWords(text string) string {
	const most = 48
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	count := 0
	for i := range line {
		count++
		if count > most {
			return strings.TrimSpace(line[:i]) + "…"
		}
	}
	return strings.TrimSpace(line)
}

// shown is a script's value as an error quotes it.
func shown(value json.RawMessage) string {
	if value == nil {
		return "undefined"
	}
	return firstWords(string(value))
}
