package history

import (
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestFittedIDsStillPairCallsWithResults(t *testing.T) {
	stored := []jobs.Message{
		{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: "functions.read:0"}, {ID: "functions.read.0"}}},
		{Role: jobs.RoleTool, CallID: "functions.read:0"},
		{Role: jobs.RoleTool, CallID: "functions.read.0"},
		{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: "own:1"}}, Opaque: []byte("{}")},
		{Role: jobs.RoleTool, CallID: "own:1"},
	}
	for _, form := range []IDForm{PortableID, ShortID} {
		sent := FitIDs(stored, form)
		a, b := sent[0].Calls[0].ID, sent[0].Calls[1].ID
		if a == b || a != sent[1].CallID || b != sent[2].CallID || !idPatterns[form]().MatchString(a) {
			t.Errorf("form %d: got %+v", form, sent[:3])
		}
		if sent[3].Calls[0].ID != "own:1" || sent[4].CallID != "own:1" {
			t.Errorf("form %d: the model's own ids became %+v", form, sent[3:])
		}
		if stored[0].Calls[0].ID != "functions.read:0" || stored[1].CallID != "functions.read:0" {
			t.Fatalf("the stored conversation became %+v", stored)
		}
	}
}
