package release_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/internal/buildflags"
)

func TestAReleaseIsBuiltWithTheFlagsOfABuildFromSource(t *testing.T) {
	config := read(t, "../../.goreleaser.yaml")
	for id, want := range map[string][]string{"agent": buildflags.Agent, "deputy": buildflags.Deputy} {
		_, rest, _ := strings.Cut(config, "- id: "+id+"\n")
		section, _, _ := strings.Cut(rest, "\n\n")
		var got []string
		for line := range strings.Lines(section) {
			key, list, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if key != "tags" && key != "gcflags" && key != "ldflags" {
				continue
			}
			for value := range strings.SplitSeq(strings.Trim(list, "[]"), ", ") {
				got = append(got, "-"+key+"="+strings.Trim(value, `"`))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf(".goreleaser.yaml builds the %s with %q, want %q", id, got, want)
		}
	}
}
