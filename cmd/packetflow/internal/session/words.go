package session

import (
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/jobs"
)

// closers are the quotes, with those that a pasted example often has.
var closers = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’'}

// split breaks a command into words. It expands nothing, so $, * and ; are
// plain text, and an apostrophe within a word is no quote. A backslash escapes
// a quote, a space or itself, except in single quotes.
func split(line string) (words []string, err error) {
	var word strings.Builder
	var closer, last rune
	begun := false
	for runes := []rune(line); len(runes) > 0; last, runes = runes[0], runes[1:] {
		switch r := runes[0]; {
		case closer == '\'' && strings.HasPrefix(string(runes[:min(len(runes), 4)]), `'\''`): // as a shell has an apostrophe there
			runes = runes[3:]
			word.WriteRune(r)
		case r == closer:
			closer = 0
		case r == '\\' && closer != '\'' && len(runes) > 1 && (strings.ContainsRune(`"\`, runes[1]) || closer == 0 && strings.ContainsRune(" '", runes[1])):
			runes, begun = runes[1:], true
			word.WriteRune(runes[0])
		case closer != 0:
			word.WriteRune(r)
		case closers[r] != 0 && (r == '"' || !begun || last == '='):
			closer, begun = closers[r], true
		case !unicode.IsSpace(r):
			begun = true
			word.WriteRune(r)
		case begun:
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	if closer != 0 {
		return nil, jobs.Errorf(jobs.CodeInvalid, "a quote is not closed: end it with %c", closer)
	}
	if begun {
		words = append(words, word.String())
	}
	return words, nil
}
