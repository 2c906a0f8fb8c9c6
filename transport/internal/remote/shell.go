package remote

import (
	"fmt"
	"path"
	"strings"
	"unicode"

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
