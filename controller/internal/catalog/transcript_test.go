package catalog

import (
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// justEnded has a job that is shown as ended, while its events are still in the store's queue.
func justEnded(t *testing.T) *Catalog {
	t.Helper()
	db, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	var shown, queued store.Batch
	shown.Run(&store.Run{Summary: store.Summary{ID: "wf_a", Status: api.Completed}})
	shown.Manifest(&manifest.Manifest{Run: "wf_a"})
	shown.Job(&store.Job{ID: "job_a", Run: "wf_a", Status: jobs.Completed, Events: 2})
	if err := db.Try(&shown); err != nil {
		t.Fatal(err)
	}
	queued.Event("job_a", jobs.Event{Seq: 1, Kind: jobs.EventStarted, Text: "/project"})
	queued.Event("job_a", jobs.Event{Seq: 2, Result: &jobs.Result{Status: jobs.Completed}})
	db.Write(&queued)
	return &Catalog{Store: db, Group: supervisor.New(t.Context(), supervisor.Options{Store: db})}
}

func TestAJobThatHasJustEndedHasItsWholeTranscript(t *testing.T) {
	for _, follow := range []bool{false, true} {
		var got []jobs.Event
		_, err := justEnded(t).Transcript(t.Context(), site.User{}, api.Logs{Job: "job_a", Follow: follow}, func(page []jobs.Event) error {
			got = append(got, page...)
			return nil
		})
		if err != nil || len(got) != 2 {
			t.Errorf("with follow %t it has the events %+v: %v", follow, got, err)
		}
	}
}

func TestAJobThatHasJustEndedHasAFolderForAShell(t *testing.T) {
	c := justEnded(t)
	job, err := c.Job("job_a")
	if err != nil {
		t.Fatal(err)
	}
	var shell jobs.Shell
	err = c.recall(job, store.Run{}, &shell)
	if err != nil || shell.Dir != "/project" {
		t.Errorf("its folder is %q: %v", shell.Dir, err)
	}
}
