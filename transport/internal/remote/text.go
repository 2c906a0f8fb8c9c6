package remote

import (
	"strings"
	"sync"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Clean makes a computer's text safe to show, on one line.
func Clean(text string) string {
	var lines []string
	for line := range strings.Lines(ansi.Strip(strings.ToValidUTF8(text, "?"))) {
		words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' })
		if len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "; ")
}

const maxTail = 1024

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-maxTail, 0):]
	return len(p), nil
}

// take returns the text so far, cleaned, and forgets it.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := Clean(string(t.data))
	t.data = nil
	return text
}
