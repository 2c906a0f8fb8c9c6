package workflowtool

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPagesGiveTheWholePatchButItsBinaries(t *testing.T) {
	head := "diff --git a/a b/a\n+GIT binary patch\n+" + strings.Repeat("é", maxPage) + "\ndiff --git a/b b/b\n"
	tail := "diff --git a/c b/c\n" + strings.Repeat("+line\n", maxPage/3) + "+\n"
	patch, want := head+binaryMark+"literal 5\nzcmV\n\n"+tail, head+"[binary content left out]\n"+tail
	for _, size := range []int{1, 7, len(patch)} {
		var got strings.Builder
		for offset, more := 0, true; more; more = offset > 0 {
			p := page{from: offset}
			filter := withoutBinaries{to: &p}
			for chunk := range slices.Chunk([]byte(patch), size) {
				_, _ = filter.Write(chunk)
			}
			if text := p.text(); len(text) > maxPage || !utf8.ValidString(text) || p.total != len(want) {
				t.Fatalf("the page at %d has %d bytes of %d, or cuts a character", offset, len(text), p.total)
			}
			got.WriteString(p.text())
			offset = p.next()
		}
		if got.String() != want {
			t.Errorf("in chunks of %d, the pages have %d bytes and not the %d wanted", size, got.Len(), len(want))
		}
	}
}
