package ui

import (
	"slices"
	"testing"
)

func TestWrapKeepsAFlagWhole(t *testing.T) {
	got := Wrap("  /workflows resume --max-cost 2 a-very-long-name-of-a-folder", 24)
	want := []string{"  /workflows resume", "  --max-cost 2", "  a-very-long-name-of-a-", "  folder"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
