package tomlflow

import (
	"strings"
	"testing"
)

// Replay hashes cover these labels.
func TestAnItemsLabelNeverChanges(t *testing.T) {
	for item, want := range map[string]string{
		" api ":                           "api",
		"The parser:\nall of it":          "The parser",
		strings.Repeat("é", 48):           strings.Repeat("é", 48),
		strings.Repeat("é", 49):           strings.Repeat("é", 47) + "…",
		strings.Repeat("a", 46) + " more": strings.Repeat("a", 46) + "…",
	} {
		if got := itemLabel(item); got != want {
			t.Errorf("%q has the label %q, want %q", item, got, want)
		}
	}
}
