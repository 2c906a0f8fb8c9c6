package driver

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func TestDraftsAreJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := drivertest.New(t, nil)
		journal := Journal{Task: job}
		for range 300 {
			journal.Emit(jobs.Event{Kind: jobs.EventDraft, Text: "x"})
			time.Sleep(3 * time.Millisecond)
		}
		journal.Say(jobs.Message{Role: jobs.RoleAssistant})
		time.Sleep(time.Second)
		events, text := job.Events(), ""
		for _, event := range events {
			text += event.Text
		}
		if len(events) != 10 || len(text) != 300 || events[9].Kind != jobs.EventMessage {
			t.Errorf("%d events with %d bytes of text", len(events), len(text))
		}
	})
}
