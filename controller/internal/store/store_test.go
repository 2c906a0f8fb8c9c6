package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fresh(t *testing.T) *Store {
	t.Helper()
	s, err := Open(filepath.Join(t.TempDir(), "state.db"))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	s := fresh(t)
	path := s.db.Path()
	must(t, s.db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket(bucketMeta).Put(keyFormat, []byte(strconv.Itoa(len(migrations)+1)))
	}))
	must(t, s.Close())
	before, err := os.ReadFile(path)
	must(t, err)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "upgrade packetflow") {
		t.Errorf("opening it gave %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestExpiryTakesOnlyTheTranscriptsOfOldRuns(t *testing.T) {
	s, now := fresh(t), time.Now()
	runs := []Summary{
		{ID: "wf_old", Status: api.Completed, Ended: now.Add(-time.Hour)},
		{ID: "wf_older", Status: api.Failed, Ended: now.Add(-2 * time.Hour)},
		{ID: "wf_recent", Status: api.Completed, Ended: now.Add(time.Hour)},
		{ID: "wf_running", Status: api.Running},
	}
	var b Batch
	for i, run := range runs {
		id := fmt.Sprint("job_", i)
		b.Run(&Run{Summary: run})
		b.Manifest(&manifest.Manifest{Run: run.ID})
		b.Job(&Job{ID: id, Run: run.ID, Result: &jobs.Result{Summary: "kept"}})
		b.Event(id, jobs.Event{Seq: 1})
	}
	must(t, s.Write(&b).Wait(t.Context()))
	must(t, s.Expire(t.Context(), now))

	for i, want := range []int{0, 0, 1, 1} {
		id := fmt.Sprint("job_", i)
		events, err := s.Events(id, 0)
		must(t, err)
		job, err := s.Job(id)
		must(t, err)
		if len(events) != want || job.Result.Summary != "kept" {
			t.Errorf("%s has %d events, and the result %+v", runs[i].ID, len(events), job.Result)
		}
	}
}

func TestConcurrentWritersLoseNothingAndPagesJoinUp(t *testing.T) {
	s := fresh(t)
	const count = 300
	var writers sync.WaitGroup
	for seq := range uint64(count) {
		writers.Go(func() {
			var b Batch
			b.Event("job_a", jobs.Event{Seq: seq + 1, Text: strings.Repeat("x", 4096)})
			b.Event("job_ab", jobs.Event{Seq: seq + 1})
			if err := s.Write(&b).Wait(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()

	var last uint64
	for pages := 0; ; pages++ {
		page, err := s.Events("job_a", last)
		must(t, err)
		if len(page) == 0 {
			if last != count || pages < 2 {
				t.Errorf("%d events came in %d pages", last, pages)
			}
			return
		}
		for _, e := range page {
			if last++; e.Seq != last || e.Text == "" {
				t.Fatalf("event %d has number %d and %d bytes", last, e.Seq, len(e.Text))
			}
		}
	}
}

// The JSON that users see can change with no migration only while no record holds any of it.
func TestNoRecordHoldsAStructOfTheAPI(t *testing.T) {
	api := reflect.TypeFor[api.Run]().PkgPath()
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(typ.Elem())
		case reflect.Struct:
			if typ.PkgPath() == api {
				t.Errorf("%s is stored", typ)
			}
			for field := range typ.Fields() {
				if field.IsExported() {
					walk(field.Type)
				}
			}
		default:
		}
	}
	walk(reflect.TypeFor[struct {
		Run  Run
		Job  Job
		Step Step
		Line Line
		Task Task
	}]())
}
