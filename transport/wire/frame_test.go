package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func FuzzReadFrame(f *testing.F) {
	for _, seed := range []string{
		"", "K", "K\x00\x00\x00\x02{}", "E\x00\x00\x00\x04null", "D\x00\x00\x00\x01xK\x00\x00\x00\x00",
		"I\x00\x00\x00\x09[", "Q\xff\xff\xff\xff", "K\x01\xff\xff\xffshort", "Welcome to the server!\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Whatever decodes must encode to the bytes that it came from.
		var again bytes.Buffer
		closed := false
		for in := bytes.NewReader(data); ; {
			frame, err := readFrame(in)
			if err != nil {
				break
			}
			closed = closed || frame.kind == frameDone
			must(t, writeFrame(&again, frame.kind, frame.payload))
		}
		if !bytes.HasPrefix(data, again.Bytes()) {
			t.Errorf("%q was read as %q", data, again.Bytes())
		}
		if _, err := decodeReply[jobs.Report](readSeries(bytes.NewReader(data), func(frame) error { return nil })); err == nil && !closed {
			t.Errorf("%q succeeded with no closing frame", data)
		}
	})
}

func TestEveryTruncationIsACut(t *testing.T) {
	var series bytes.Buffer
	must(t, writeFrame(&series, frameData, []byte("data")))
	must(t, writeJSON(&series, frameDone, "reply"))
	for size := range series.Len() + 1 {
		reply, err := decodeReply[string](readSeries(bytes.NewReader(series.Bytes()[:size]), func(frame) error { return nil }))
		if whole := size == series.Len(); errors.Is(err, errCut) == whole || (reply == "reply") != whole {
			t.Errorf("%d of %d bytes gave %q, %v", size, series.Len(), reply, err)
		}
	}
}

func TestAnOversizedFrameIsRefusedAndNotRetried(t *testing.T) {
	_, read := readFrame(strings.NewReader("D\xff\xff\xff\xff"))
	for _, err := range []error{read, writeFrame(&bytes.Buffer{}, frameData, make([]byte, maxFrame+1))} {
		if err == nil || errors.Is(err, errCut) || !strings.Contains(err.Error(), "limit") {
			t.Errorf("got %v", err)
		}
	}
}
