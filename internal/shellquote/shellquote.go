// Package shellquote makes any text one word of a command.
package shellquote

import (
	"strings"
	"unicode"
)

// Literal quotes text for a script that sh runs. Workflows' commands are quoted
// with it and then hashed for replay, so what it gives must never change.
func Literal(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Typed quotes text for a command that a person reads and types. It uses as few
// quotes as it can, and only forms that a shell and packetflow's session read alike.
func Typed(text string) string {
	const activeInDoubleQuotes = "\"\\$`!"
	switch {
	case text != "" && !strings.ContainsFunc(text, needsQuotes):
		return text
	case strings.Contains(text, "'") && !strings.ContainsAny(text, activeInDoubleQuotes):
		return `"` + text + `"`
	}
	return Literal(text)
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@,+", r)
}
