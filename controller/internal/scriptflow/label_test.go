package scriptflow

import (
	"strings"
	"testing"
)

// Replay hashes cover these labels.
func TestAPromptsLabelNeverChanges(t *testing.T) {
	for prompt, want := range map[string]string{
		" Review it: \nall of it":         "Review it:",
		strings.Repeat("é", 48):           strings.Repeat("é", 48),
		strings.Repeat("é", 49):           strings.Repeat("é", 48) + "…",
		strings.Repeat("a", 47) + " more": strings.Repeat("a", 47) + "…",
	} {
		if got := firstWords(prompt); got != want {
			t.Errorf("%q has the label %q, want %q", prompt, got, want)
		}
	}
}
