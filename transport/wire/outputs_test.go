package wire

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// giver answers each read with so many bytes, and lists one entry with a name of that length.
type giver struct {
	agent
	jobs.OutputSource
	bytes int
}

func (g giver) ReadOutputs(_ context.Context, _ jobs.OutputRead, buffer []byte) ([]jobs.OutputPart, error) {
	return []jobs.OutputPart{{Sent: copy(buffer, bytes.Repeat([]byte("x"), g.bytes))}}, nil
}

func (g giver) ListOutputs(_ context.Context, _ []jobs.Input, yield func([]jobs.OutputEntry) error) ([]string, error) {
	return nil, yield([]jobs.OutputEntry{{Path: make([]byte, g.bytes)}})
}

func TestAReadOfOutputsOutlastsACut(t *testing.T) {
	l, buffer := connect(t, giver{bytes: jobs.MaxOutputRead}, 100_000), make([]byte, jobs.MaxOutputRead)
	parts, err := l.Host.(jobs.OutputSource).ReadOutputs(t.Context(), jobs.OutputRead{}, buffer)
	must(t, err)
	if l.dials != 2 || parts[0].Sent != len(buffer) || bytes.Count(buffer, []byte("x")) != len(buffer) {
		t.Errorf("%d dials gave %+v", l.dials, parts)
	}
}

func TestAnAgentCannotSendMoreOfOutputsThanWasAskedFor(t *testing.T) {
	source := connect(t, giver{bytes: maxOutputJSON}).Host.(jobs.OutputSource)
	_, readErr := source.ReadOutputs(t.Context(), jobs.OutputRead{}, make([]byte, 10))
	_, listErr := source.ListOutputs(t.Context(), nil, func([]jobs.OutputEntry) error { return nil })
	for _, err := range []error{readErr, listErr} {
		if err == nil || !strings.Contains(err.Error(), "more than was asked for") {
			t.Errorf("got %v", err)
		}
	}
}
