package journal

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestALongOutputIsTrimmedUnderItsFollowers(t *testing.T) {
	s := In(t.TempDir())
	_, err := s.ID()
	must(t, err)
	j, err := s.Claim("long", Claim{Mark: "mine"})
	must(t, err)
	const count = 40
	// follow returns the numbers that a follower gets, and fails the test at a gap that is not declared.
	follow := func(j *Journal, after uint64, each func()) (got []uint64) {
		must(t, j.Follow(t.Context(), after, func(events []jobs.Event) error {
			for _, e := range events {
				if e.Seq != after+1+e.Skipped {
					t.Errorf("event %d came after %d, with %d skipped", e.Seq, after, e.Skipped)
				}
				got, after = append(got, e.Seq), e.Seq
			}
			each()
			return nil
		}))
		return got
	}
	written := 0
	write := func() {
		for range 10 {
			if written++; written <= count {
				_, err := j.Append(jobs.Event{Kind: jobs.EventOutput, Text: strings.Repeat("x", 256<<10)})
				must(t, err)
			} else if !j.Finished() {
				j.Finish(jobs.Result{Status: jobs.Completed})
			}
		}
	}
	write()
	if slow := follow(j, 0, write); slow[0] != 1 || slow[len(slow)-1] != count+1 || len(slow) > count {
		t.Errorf("a slow follower got %v", slow)
	}

	loaded, err := s.Load("long")
	must(t, err)
	if !loaded.Finished() || loaded.Claim.Mark != "mine" || loaded.size > 9<<20 {
		t.Errorf("the journal has %d bytes, the claim %+v and the status %q", loaded.size, loaded.Claim, loaded.status)
	}
	for after, first := range map[uint64]uint64{0: 1, 3: 4, count - 2: count - 1, count: count + 1} {
		if got := follow(loaded, after, func() {}); got[0] != first {
			t.Errorf("after %d came %v", after, got)
		}
	}
	// The first release takes a journal for torn where a line's number is not the next.
	data, err := os.ReadFile(s.path("long"))
	must(t, err)
	for i, line := range strings.Split(strings.TrimSpace(string(data)), "\n") {
		var old struct{ Seq int }
		must(t, json.Unmarshal([]byte(line), &old))
		if old.Seq != i {
			t.Fatalf("line %d has the number %d", i, old.Seq)
		}
	}
}
