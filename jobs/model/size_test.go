package model

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/packetflow/packetflow/jobs"
)

// drafting runs a turn whose every attempt drafts text a byte at a time, and ends with err.
func drafting(t *testing.T, text string, err error) (events []jobs.Event, _ error) {
	protocol := func(_ context.Context, _ *http.Client, turn jobs.Turn) (jobs.Message, jobs.Usage, error) {
		for i := range len(text) {
			turn.Progress(jobs.Event{Kind: jobs.EventDraft, Text: text[i : i+1]})
		}
		return jobs.Message{Text: text}, jobs.Usage{}, err
	}
	turn := jobs.Turn{Progress: func(e jobs.Event) { events = append(events, e) }}
	_, _, err = Wrap(jobs.Endpoint{BaseURL: "http://127.0.0.1"}, "", protocol).Reply(t.Context(), turn)
	return events, err
}

func drafted(events []jobs.Event) string {
	var text strings.Builder
	for _, e := range events {
		if e.Kind == jobs.EventDraft {
			text.WriteString(e.Text)
		}
	}
	return text.String()
}

func TestALongDraftComesWholeInFewEvents(t *testing.T) {
	text := strings.Repeat("0123456789abcdef", maxReplyBytes/16)
	events, err := drafting(t, text, nil)
	if err != nil || drafted(events) != text || len(events) > 12_000 || events[0].Text != "0" {
		t.Errorf("%d events hold %d bytes: %v", len(events), len(drafted(events)), err)
	}
}

func TestRetriesShareTheBoundOnDrafts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events, err := drafting(t, strings.Repeat("x", maxReplyBytes/2), io.ErrUnexpectedEOF)
		if len(drafted(events)) > maxReplyBytes || err == nil || !strings.Contains(err.Error(), "passed 2 MiB") {
			t.Errorf("%d bytes were drafted: %v", len(drafted(events)), err)
		}
	})
}

func TestAStreamThatAddsNothingEnds(t *testing.T) {
	meter := streamMeter{total: maxStreamBytes - 8}
	if err := meter.add([]byte(": ping\n\n")); err != nil {
		t.Fatal(err)
	}
	if err := meter.add([]byte(": ping\n\n")); !errors.Is(err, errLongStream) {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorOutsideAnEventIsKept(t *testing.T) {
	const stream = ": keep-alive\n\nevent: x\ndata: {}\n\n{\n  \"error\": {\"message\": \"Overloaded\"}\n}"
	var sent *ServiceError
	err := eachEvent(strings.NewReader(stream), func([]byte) error { return nil })
	if !errors.As(err, &sent) || sent.message() != "Overloaded" {
		t.Errorf("got %v", err)
	}
}
