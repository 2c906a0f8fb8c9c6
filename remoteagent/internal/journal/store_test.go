package journal

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRetention(t *testing.T) {
	s := In(t.TempDir())
	_, err := s.ID()
	must(t, err)
	age := func(id string, days time.Duration) {
		must(t, os.Chtimes(s.path(id), time.Time{}, time.Now().Add(-days*24*time.Hour)))
	}
	for id, days := range map[string]time.Duration{"released-6": 6, "released-8": 8, "kept": 29, "expired": 31, "running": 31} {
		j, err := s.Claim(id, Claim{})
		must(t, err)
		j.Finish(jobs.Result{Status: jobs.Completed})
		if days < 10 {
			must(t, s.Release(id))
		}
		age(id, days)
	}
	for range 2 {
		if ids := s.Expire(func(id string) bool { return id == "running" }); !slices.Equal(ids, []string{"kept", "running"}) {
			t.Errorf("journals: %q", ids)
		}
		age("expired", 999)
	}
	for id, want := range map[string]error{"released-6": ErrGone, "released-8": fs.ErrNotExist, "expired": ErrGone, "kept": nil} {
		if _, err := s.Load(id); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", id, err, want)
		}
	}
}

// The stored state is of format 1, and has a job that a power cut tore.
func TestStoredFormat(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	s := In(dir)
	if id, err := s.ID(); id != "STORE1" {
		t.Fatalf("the store is %q, %v", id, err)
	}
	j, err := s.Load("torn")
	must(t, err)
	j.Abandon("gone", nil)
	j, err = s.Load("torn")
	must(t, err)
	var kinds []jobs.EventKind
	collect := func(events []jobs.Event) error {
		for _, e := range events {
			kinds = append(kinds, e.Kind)
		}
		return nil
	}
	must(t, j.Follow(t.Context(), 0, collect))
	if !slices.Equal(kinds, []jobs.EventKind{jobs.EventStarted, jobs.EventResult}) || j.Claim.Host != "box" {
		t.Errorf("events %q, claim %+v", kinds, j.Claim)
	}
	// These followers saw events that the cut took back.
	for _, after := range []uint64{2, 3} {
		if err := j.Follow(t.Context(), after, collect); jobs.CodeOf(err) != jobs.CodeLost {
			t.Errorf("after %d: %v", after, err)
		}
	}
}
