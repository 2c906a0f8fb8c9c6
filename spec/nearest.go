package spec

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid name that word is most likely a slip for,
// or "" when none is close.
func Nearest(word string, valid []string) string {
	word = strings.ToLower(word)
	best, least := "", len(word)/3+2
	for _, name := range valid {
		lower := strings.ToLower(name)
		if len(word) > 2*len(lower)+8 {
			continue
		}
		distance := levenshtein.ComputeDistance(word, lower)
		if min(len(word), len(lower)) >= 3 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < max(len(word), len(lower)) {
			best, least = name, distance
		}
	}
	return best
}

// hint ends a message with the nearest valid name, or else with all of them.
func hint(word string, valid []string) string {
	if near := Nearest(word, valid); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(valid) == 0 {
		return ""
	}
	return "; the valid ones are " + strings.Join(valid, ", ")
}
