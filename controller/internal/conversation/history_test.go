package conversation

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestHistoryGoesBackToTheLatestSummary(t *testing.T) {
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
	kept := []jobs.Message{{Role: jobs.RoleUser, Text: "old"}, {Role: jobs.RoleUser, Text: "digest", Aside: true}}
	b.Event("compacted", jobs.Event{Seq: 1, Compaction: &jobs.Compaction{Messages: kept}})
	b.Event("crowded", jobs.Event{Seq: 1, Message: &jobs.Message{Role: jobs.RoleUser, Text: "gone"}})
	b.Event("crowded", jobs.Event{Seq: 2, Compaction: &jobs.Compaction{Messages: kept}})
	b.Event("crowded", jobs.Event{Seq: 3, Message: &jobs.Message{Role: jobs.RoleAssistant, Text: "so"}})
	ahead := manifest.Turn{Job: "after a summary", Text: "next"}
	b.Job(&store.Job{ID: summaryJob(ahead), Run: "cv", Order: 1, Status: jobs.Completed, Result: &jobs.Result{Summary: "notes"}})
	if err := db.Write(&b).Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	turns := []manifest.Turn{{Job: "expired", Text: "old"}, {Job: "unstarted", Text: "lost"}, {Job: "whole", Text: "read"}}
	then := func(more ...manifest.Turn) []manifest.Turn { return slices.Concat(turns, more) }
	const all, last = `old|its result|lost|[This turn|read||xxxxxxxxxx|done"signed"|`, `read||xxxxxxxxxx|done"signed"|`

	for name, c := range map[string]struct {
		turns []manifest.Turn
		limit int
		want  string
	}{
		"none":             {nil, maxHistory, ""},
		"all":              {turns, maxHistory, all},
		"much output":      {turns, 100, "old|its result|lost|[This turn|read||[This outp|done|"},
		"much talk":        {turns, 20, "[The conve||[This outp|done|"},
		"one long turn":    {then(manifest.Turn{Job: "expired", Text: strings.Repeat("y", 1000)}), 200, "[The conve|its result|"},
		"within a turn":    {then(manifest.Turn{Job: "crowded"}, turns[2]), maxHistory, "old|digest|so|" + last},
		"on request":       {then(manifest.Turn{Job: "compacted", Compact: true}, turns[2]), maxHistory, "old|digest|" + last},
		"failed request":   {then(manifest.Turn{Job: "unstarted", Compact: true}), maxHistory, all},
		"only as a result": {then(manifest.Turn{Job: "expired", Compact: true}), maxHistory, "old|lost|read|[To make r|"},
		"ahead of a turn":  {then(ahead), maxHistory, "old|lost|read|[To make r|next|[This turn|"},
	} {
		messages, err := history(db, c.turns, c.limit)
		got := ""
		for _, m := range messages {
			got += fmt.Sprintf("%.10s%s|", m.Text, string(m.Opaque))
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %s, want %s (%v)", name, got, c.want, err)
		}
	}
}
