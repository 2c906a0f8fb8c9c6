package conversation

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestHistoryKeepsTheLatestTurnsThatFit(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var b store.Batch
	b.Job(&store.Job{ID: "expired", Run: "cv", Status: jobs.Completed, Result: &jobs.Result{Summary: "its result"}})
	for i, m := range []jobs.Message{
		{Role: jobs.RoleUser, Text: "read"},
		{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: "1", Arguments: "{}"}}},
		{Role: jobs.RoleTool, CallID: "1", Text: strings.Repeat("x", 5000)},
		{Role: jobs.RoleAssistant, Text: "done", Opaque: json.RawMessage(`"signed"`)},
	} {
		b.Event("whole", jobs.Event{Seq: uint64(i + 1), Message: &m})
	}
	if err := db.Write(&b).Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	turns := []manifest.Turn{{Job: "expired", Text: "old"}, {Job: "unstarted", Text: "lost"}, {Job: "whole", Text: "read"}}
	long := append(turns[:2:2], manifest.Turn{Job: "expired", Text: strings.Repeat("y", 1000)})

	for _, c := range []struct {
		turns []manifest.Turn
		room  int
		want  string
	}{
		{nil, 100, ""},
		{turns, 100, `old|its result|lost|[This turn|read||xxxxxxxxxx|done"signed"|`},
		{turns, 20, "[The conve||xxxxxxxxxx|done|"},
		{long, 200, "[The conve|its result|"},
	} {
		messages, err := history(db, c.turns, c.room)
		got := ""
		for _, m := range messages {
			got += fmt.Sprintf("%.10s%s|", m.Text, string(m.Opaque))
		}
		if talk, _ := measure(messages); err != nil || got != c.want || talk > c.room+len(leftOut) {
			t.Errorf("with room for %d: %d bytes in %s, want %s (%v)", c.room, talk, got, c.want, err)
		}
	}
}
