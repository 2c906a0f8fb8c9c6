package cli

import (
	"testing"
)

func TestParseTokens(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "200000": 200_000, "200_000": 200_000, "200k": 200_000, "1.1M": 1_100_000} {
		if got, err := parseTokens(text); got != want || err != nil {
			t.Errorf("parseTokens(%q) = %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "1,5k", "lots", "inf", "nan", "1e30"} {
		if got, err := parseTokens(text); err == nil {
			t.Errorf("parseTokens(%q) = %d", text, got)
		}
	}
}
