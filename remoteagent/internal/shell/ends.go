package shell

import (
	"strings"
	"unicode/utf8"

	"github.com/packetflow/packetflow/jobs/printed"
)

// ends keeps the start and the end of a stream of any length.
type ends struct {
	headSize, tailSize int
	head, tail         []byte
	total              int64
}

func (e *ends) add(p []byte) {
	e.total += int64(len(p))
	n := min(len(p), e.headSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if len(e.tail) > 2*e.tailSize {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-e.tailSize:])]
	}
}

// last returns up to size bytes of the end, less a character that they split.
func (e *ends) last(size int) string {
	from := max(len(e.tail)-size, 0)
	for stop := min(from+utf8.UTFMax-1, len(e.tail)); from < stop && !utf8.RuneStart(e.tail[from]); {
		from++
	}
	return string(e.tail[from:])
}

// text returns the stream as UTF-8, cut in the middle if it is over limit.
func (e *ends) text(limit int) string {
	text := string(e.head) + string(e.tail)
	if e.total > int64(limit) {
		keep := (limit - len(printed.Gap(e.total))) / 2
		head, tail := e.head[:printed.WholeLength(e.head[:keep])], e.last(keep)
		text = string(head) + printed.Gap(e.total-int64(len(head)+len(tail))) + tail
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
