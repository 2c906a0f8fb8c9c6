package conversation

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestAnEndIsOwedUntilItsReportHasArrived(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// The turn was interrupted with the result of its last call on the way.
	var b store.Batch
	for i, call := range []string{"first", "second"} {
		b.Event("job", jobs.Event{Seq: uint64(i + 1), Kind: jobs.EventMessage, Message: &jobs.Message{Role: jobs.RoleTool, CallID: call}})
	}
	if err := db.Try(&b); err != nil {
		t.Fatal(err)
	}
	turn := manifest.Turn{Job: "job"}
	NoteLaunch(&turn, "heard", 1)
	NoteLaunch(&turn, "heard", 1) // asked again after a restart
	NoteReport(&turn, "heard", "first")
	NoteLaunch(&turn, "resumed", 2)
	NoteReport(&turn, "resumed", "second")
	NoteLaunch(&turn, "resumed", 3)
	NoteLaunch(&turn, "missed", 4)
	NoteReport(&turn, "missed", "third")
	if got := Awaited(db, []manifest.Turn{turn}); !slices.Equal(got, []string{"resumed", "missed"}) || len(turn.Launched) != 4 {
		t.Errorf("after %v the agent awaits %v", turn.Launched, got)
	}
}
