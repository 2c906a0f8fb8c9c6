package controller

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/store"
)

func TestAnInlineScriptExpiresOnceNoRunNeedsIt(t *testing.T) {
	home := t.TempDir()
	db, err := store.Open(filepath.Join(home, "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	now := time.Now()
	limit, old := now.Add(-time.Hour), now.Add(-2*time.Hour)
	if err := expire(t.Context(), home, db, limit); err != nil {
		t.Fatalf("with no script yet: %v", err)
	}

	cases := map[string]struct {
		status         api.RunStatus
		written, ended time.Time
		stays          bool
	}{
		"old":     {api.Completed, old, old, false},
		"refused": {"", old, old, false},
		"edited":  {api.Failed, now, old, true},
		"recent":  {api.Failed, old, now, true},
		"paused":  {api.Paused, old, old, true},
		"running": {api.Running, old, time.Time{}, true},
	}
	for name, c := range cases {
		path := filepath.Join(lookup.InlineDir(home), name, "a.workflow.js")
		run := store.Run{Summary: store.Summary{ID: "wf_" + name, Status: c.status, Created: old, Ended: c.ended}}
		run.Manifest.Run, run.Manifest.Definition.Path = run.ID, path
		var b store.Batch
		if c.status != "" {
			b.Run(&run)
			b.Manifest(&run.Manifest)
		}
		err := errors.Join(db.Try(&b), os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, nil, 0o600), os.Chtimes(path, now, c.written))
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := expire(t.Context(), home, db, limit); err != nil {
		t.Fatal(err)
	}
	for name, c := range cases {
		if _, err := os.Stat(filepath.Join(lookup.InlineDir(home), name)); (err == nil) != c.stays {
			t.Errorf("the folder of the %s script gives: %v", name, err)
		}
	}
}
