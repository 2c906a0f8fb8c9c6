package remote

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/internal/shellquote"
)

// Path makes a path one word of a script. It may start with ~/ or be relative to the home folder.
func Path(name string) string {
	if path.IsAbs(name) {
		return shellquote.Literal(name)
	}
	return `"$HOME"/` + shellquote.Literal(FromHome(name))
}

// FromHome removes a leading ~, which leaves a path relative to the home folder.
func FromHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	return path.Clean(name)
}

// launcher returns one line that runs script in /bin/sh, and means the same
// to sh, bash, zsh, fish and csh: every byte that any of them might read as
// syntax travels as an octal escape.
func launcher(script string) string {
	var escaped strings.Builder
	for _, b := range []byte(script) {
		if b < unicode.MaxASCII && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) || strings.IndexByte(" /._=", b) >= 0) {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return `exec /bin/sh -c 'eval "$(printf "` + escaped.String() + `")"'`
}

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
