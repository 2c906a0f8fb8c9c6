package advice

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// survives reports whether a terminal shows text as it is.
func survives(text string) bool {
	hidden := func(r rune) bool { return !unicode.IsPrint(r) }
	return !strings.ContainsFunc(text, hidden) && !strings.Contains(text, "  ")
}

// asArgs gives JSON as the --args flag. It escapes whatever a terminal or single quotes would not keep.
func asArgs(args json.RawMessage) []string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, args) // it was valid when the run was planned
	var text strings.Builder
	var last rune
	for _, r := range compact.String() {
		if r == '\'' || !unicode.IsPrint(r) || r == ' ' && last == ' ' {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		} else {
			text.WriteRune(r)
		}
		last = r
	}
	return []string{"--args", "'" + text.String() + "'"}
}
