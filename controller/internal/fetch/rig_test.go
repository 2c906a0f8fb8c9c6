package fetch

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// computer holds one job's outputs in memory, and lies on demand.
type computer struct {
	mu     sync.Mutex
	files  map[string][]byte
	stamps map[string]uint64
	// extra entries are listed as they are.
	extra []jobs.OutputEntry
	// beforeRead may change the files, or fail the call. afterRead may change the answer.
	beforeRead func(calls int) error
	afterRead  func(parts []jobs.OutputPart, buffer []byte) []jobs.OutputPart
	calls      int
	marks      int
}

func (c *computer) put(name string, data []byte) {
	c.files[name] = data
	c.stamps[name]++
}

func (c *computer) state(name string) jobs.OutputState {
	return jobs.OutputState{Size: int64(len(c.files[name])), Mode: 0o7777, Modified: 1e18, Stamp: c.stamps[name], Recent: true}
}

func (c *computer) ListOutputs(_ context.Context, _ []jobs.Input, yield func([]jobs.OutputEntry) error) ([]string, error) {
	var entries []jobs.OutputEntry
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		entries = append(entries, jobs.OutputEntry{Path: []byte(name), OutputState: c.state(name)})
	}
	return []string{"stamp"}, yield(append(entries, c.extra...))
}

func (c *computer) ReadOutputs(_ context.Context, read jobs.OutputRead, buffer []byte) (parts []jobs.OutputPart, _ error) {
	if len(read.Pieces) == 0 {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	if c.beforeRead != nil {
		if err := c.beforeRead(c.calls); err != nil {
			return nil, err
		}
	}
	rest := buffer
	for _, piece := range read.Pieces {
		name := string(piece.Path)
		data, exists := c.files[name]
		data = data[min(int(piece.Offset), len(data)):min(int(piece.Offset)+piece.Length, len(data))]
		part := jobs.OutputPart{Sum: sum(data), Gone: !exists}
		if c.stamps[name] != piece.Stamp {
			part.Changed = new(c.state(name))
		}
		if !bytes.Equal(part.Sum, piece.Have) {
			part.Sent = copy(rest, data)
		}
		parts, rest = append(parts, part), rest[part.Sent:]
	}
	if c.afterRead != nil {
		parts = c.afterRead(parts, buffer)
	}
	return parts, nil
}

func (c *computer) MarkOutputsFetched(context.Context, []jobs.OutputMark) error {
	c.marks++
	return nil
}

// scene is a computer and a request to fetch from it. The job's outputs go to step/.
type scene struct {
	*computer
	Request
	t *testing.T
}

func newScene(t *testing.T, files map[string]string) *scene {
	s := &scene{t: t, computer: &computer{files: map[string][]byte{}, stamps: map[string]uint64{}}, Request: Request{
		Run: "wf_1", Jobs: []Job{{Input: jobs.Input{Path: "step", Run: "wf_1", Job: "job_1"}, Ended: true}},
		Dir: filepath.Join(t.TempDir(), "out"), Ledgers: t.TempDir(),
		Progress: func(api.FetchProgress) {}, Notice: func(string) {},
		Later: func(mark func(context.Context) error) { must(t, mark(t.Context())) },
	}}
	for name, text := range files {
		s.put(name, []byte(text))
	}
	return s
}

func (s *scene) try() (api.Fetched, error) {
	s.calls, s.marks = 0, 0
	return Do(s.t.Context(), s.computer, s.Request)
}

// fetch expects these notes, each as "KIND PATH".
func (s *scene) fetch(notes ...string) api.Fetched {
	s.t.Helper()
	fetched, err := s.try()
	must(s.t, err)
	var got []string
	for _, note := range fetched.Notes {
		got = append(got, string(note.Kind)+" "+note.Path)
	}
	if diff := cmp.Diff(notes, got); diff != "" {
		s.t.Fatalf("the notes differ: %s\n%+v", diff, fetched)
	}
	return fetched
}

func (s *scene) path(name string) string { return filepath.Join(s.Dir, "step", name) }

// expectTree compares all that is in the target and beside it. A link reads as "-> TARGET".
func (s *scene) expectTree(want map[string]string) {
	s.t.Helper()
	got := map[string]string{}
	must(s.t, filepath.WalkDir(filepath.Dir(s.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(s.path(""), path)
		if target, err := os.Readlink(path); err == nil {
			got[name] = "-> " + target
			return nil
		}
		data, err := os.ReadFile(path)
		got[name] = string(data)
		return err
	}))
	if !maps.Equal(want, got) {
		s.t.Fatalf("the folder has\n%.40q\nand should have\n%.40q", got, want)
	}
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
