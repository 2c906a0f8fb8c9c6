package jobs

import (
	"fmt"
	"unicode/utf8"
)

// Clip bounds text to limit bytes. It keeps both ends, cuts between
// characters, and marks the gap with the number of bytes left out.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const mark = "\n[... %d bytes left out ...]\n"
	keep := max(limit-len(fmt.Sprintf(mark, len(text))), 0)
	head, tail := keep/2, len(text)-keep/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + fmt.Sprintf(mark, tail-head) + text[tail:]
}
