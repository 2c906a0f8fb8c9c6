package printed

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Reader puts a job's output together from its events, all of which it must be
// given in order. The zero Reader is ready to use.
type Reader struct {
	// screen folds what an agent of the first release sent as it came.
	screen Screen
	live   string

	seq uint64
	// skipped says that events were dropped since the last output, which ended at the offset end.
	skipped bool
	end     int64
}

// Add returns the output that an event settles, after a Gap if some before it was dropped.
func (r *Reader) Add(e jobs.Event) string {
	if e.Seq != 0 {
		r.skipped = r.skipped || e.Seq > r.seq+1
		r.seq = e.Seq
	}
	switch {
	case e.Kind == jobs.EventLive:
		r.live = e.Text
	case e.Message != nil:
		r.live = "" // a tool's result has all that its command printed
	case e.Kind == jobs.EventOutput:
		text := e.Text
		if r.skipped && e.Offset > r.end {
			text = Gap(e.Offset-r.end) + text
		}
		r.skipped, r.end = false, e.Offset+int64(len(e.Text))
		return string(r.screen.Feed([]byte(text)))
	}
	return ""
}

// Live is the lines that stand below the settled output, and may still change.
func (r *Reader) Live() string { return r.screen.Live() + r.live }

// End returns what was still live when the events ended.
func (r *Reader) End() string {
	rest := r.screen.Rest()
	if r.live != "" && rest != "" && !strings.HasSuffix(rest, "\n") {
		rest += "\n"
	}
	rest += r.live
	r.screen, r.live = Screen{}, ""
	return rest
}

// LastLine is the last line of some output that is not blank.
func LastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexAny(output, "\r\n")+1:]
}
