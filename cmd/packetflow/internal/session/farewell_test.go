package session

import (
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func TestLeavingIsCalledSafeOnlyIfNothingNeedsThisMachine(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	earlier := now.Add(-3 * time.Hour)
	handed := api.RunSummary{ID: "wf_handed", Computer: "box", DrivenBy: "box", Status: api.Running}
	for want, other := range map[string]api.RunSummary{
		"runs on this machine":        {Computer: "local", DrivenBy: "local"},
		"this machine drives it":      {Computer: "box", DrivenBy: "local"},
		"has not confirmed":           {Computer: "box", DrivenBy: "local", HandingOff: true},
		"without a key":               {Computer: "box", DrivenBy: "box", WaitingOn: api.OnKey},
		"may not have heard the stop": {Computer: "box", DrivenBy: "box", StopRequested: true, Seen: earlier},
		"as last seen 3h ago":         {Computer: "box", DrivenBy: "box", Seen: earlier},
	} {
		other.Status = api.Running
		got := leftRuns(present.Style{}, []api.RunSummary{handed, other}, false, now)
		if !strings.Contains(got, want) || strings.Contains(got, "safe") {
			t.Errorf("want %q, and nothing called safe:\n%s", want, got)
		}
	}
	for _, answering := range []bool{false, true} {
		if got := leftRuns(present.Style{}, []api.RunSummary{handed}, answering, now); strings.Contains(got, "safe") == answering {
			t.Errorf("with answering %v:\n%s", answering, got)
		}
	}
}

func TestOnlyAHandOffThatWasHeldUpIsAnnounced(t *testing.T) {
	sending := api.RunSummary{Computer: "box", DrivenBy: "local", Status: api.Running, HandingOff: true}
	heldUp, handed := sending, api.RunSummary{Computer: "box", DrivenBy: "box", Status: api.Running}
	heldUp.WaitingOn = api.OnLink
	for want, states := range [][]api.RunSummary{{sending, handed}, {sending, heldUp, sending, handed, handed}} {
		var c confirmation
		announced := 0
		for _, state := range states {
			if c.came(api.Run{RunSummary: state}) {
				announced++
			}
		}
		if announced != want {
			t.Errorf("announced %d times, want %d", announced, want)
		}
	}
}
