package activity

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestFolderNames(t *testing.T) {
	given := []string{"lr=0.1", "50% off", "a/b%", "..", ".git", "", "two\nlines", "é\xff", "x", "x", "x-2", "X"}
	want := []string{"lr=0.1", "50% off", "a%2Fb%25", "%2E%2E", "%2Egit", "%00", "two%0Alines", "é%FF", "x", "x-3", "x-2", "X-4"}
	if got := FolderNames(given); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnyNamesGiveSafeAndDistinctFolders(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "A", ".", "/", "-2", "-3", "%2F", "\x00", "\xff", strings.Repeat("é", 99)}
	for range 200 {
		names := make([]string, 30)
		for i := range names {
			for range random.IntN(4) {
				names[i] += parts[random.IntN(len(parts))]
			}
		}
		seen := map[string]bool{}
		for i, name := range FolderNames(names) {
			safe := filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, "/\x00") && utf8.ValidString(name)
			if !safe || len(name) > 255 || seen[strings.ToLower(name)] {
				t.Fatalf("%q became %q, among %q", names[i], name, names)
			}
			seen[strings.ToLower(name)] = true
		}
	}
}

func TestLayoutHasTheLastAttemptAtEachCall(t *testing.T) {
	var all []store.Job
	add := func(id, folder string, epoch int, status jobs.Status, left bool) {
		j := store.Job{ID: id, Run: "run", Epoch: epoch, Status: status, Store: "store", Order: uint64(len(all))}
		j.Folder, j.CallIndex = folder, len(all)
		if left {
			j.Result = &jobs.Result{Outputs: &jobs.Outputs{Run: "run", Job: id}}
		}
		if status == jobs.Queued {
			j.Store = ""
		}
		all = append(all, j)
	}
	add("single", "train", 0, jobs.Completed, true)
	add("not-reached", "plot", 0, jobs.Completed, true)
	add("first", "train/a", 1, jobs.Failed, true)
	add("second", "train/a", 1, jobs.Running, false)
	add("replaced", "train/b", 1, jobs.Completed, true)
	add("empty", "train/b", 1, jobs.Completed, false)
	add("lost", "train/c", 1, jobs.Lost, false)
	add("unstarted", "train/c", 1, jobs.Queued, false)
	const want = "[{plot run not-reached} {train/a run second} {train/c run lost}] [{train/b run replaced}]"
	if got := fmt.Sprint(Layout(1, all), LayoutOf("replaced", all)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAHashCoversWhoMadeTheInputs(t *testing.T) {
	hash := func(run string, list ...jobs.Input) string {
		return withInputs(&manifest.Manifest{Run: run}, Call{Spec: jobs.Spec{Inputs: Inputs(list)}}).hash(manifest.ReplayAsked)
	}
	one, other := jobs.Input{Path: "a", Run: "r", Job: "one"}, jobs.Input{Path: "a", Run: "r", Job: "other"}
	switch {
	case hash("r") != (Call{}).hash(manifest.ReplayAsked):
		t.Error("the hash of a call with no inputs has changed")
	case hash("r", one) == hash("r", other):
		t.Error("another job's outputs give the same hash")
	case hash("r", one) != hash("reusing", one):
		t.Error("the same outputs give another hash in another run")
	}
}

func TestOnlyTheFirstJobsCarryTheListOfInputs(t *testing.T) {
	s, shared := &Set{laidOut: map[string]bool{}}, Inputs([]jobs.Input{{Path: "a", Run: "r", Job: "one"}})
	var carried []int
	for range 3 {
		j := &job{set: s, task: store.Task{Spec: withInputs(&manifest.Manifest{}, Call{Spec: jobs.Spec{Inputs: shared}}).Spec}}
		j.shortenInputs()
		carried = append(carried, len(j.task.Spec.Inputs.List))
		j.noteInputs(jobs.Event{Kind: jobs.EventStarted})
	}
	if !slices.Equal(carried, []int{1, 0, 0}) || len(shared.List) != 1 {
		t.Errorf("the jobs carried %v inputs, and the step has %v", carried, shared.List)
	}
}
