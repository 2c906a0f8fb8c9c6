package jobs

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClipKeepsBothEndsAndCountsTheRest(t *testing.T) {
	text := "start " + strings.Repeat("aé世🙂", 40) + " end"
	if got := Clip(text, len(text)); got != text {
		t.Errorf("text that fits became %q", got)
	}
	for limit := 48; limit < len(text); limit++ {
		got := Clip(text, limit)
		parts := strings.Split(got, "\n")
		if len(parts) != 3 || len(got) > limit || !utf8.ValidString(got) {
			t.Fatalf("limit %d gives %q", limit, got)
		}
		head, mark, tail := parts[0], parts[1], parts[2]
		keepsStart := strings.HasPrefix(head, "start") && strings.HasPrefix(text, head)
		keepsEnd := strings.HasSuffix(tail, "end") && strings.HasSuffix(text, tail)
		if !keepsStart || !keepsEnd || mark != fmt.Sprintf("[... %d bytes left out ...]", len(text)-len(head)-len(tail)) {
			t.Fatalf("limit %d gives %q", limit, got)
		}
	}
}
