package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

func TestPruneSparesAReservedRun(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	c.write(c.project("echo a >a"), "job", "true")
	spared := func(when string, want bool) {
		t.Helper()
		c.restart()
		equal(t, when, strings.Contains(c.prune(jobs.Prune{Force: true}), "its run is not over"), want)
	}
	first := jobs.Reservation{Run: "wf_1", Owner: "laptop"}
	resumed := jobs.Reservation{Run: "wf_1", Owner: "laptop", Epoch: 1}

	must(t, c.Reserve(t.Context(), first))
	spared("reserved", true)
	must(t, c.Reserve(t.Context(), resumed))
	must(t, c.Unreserve(t.Context(), first))
	spared("after a late call from the first epoch", true)
	must(t, c.Unreserve(t.Context(), resumed))
	spared("over", false)

	must(t, c.Reserve(t.Context(), jobs.Reservation{Run: "wf_2", Owner: "laptop", Reuses: "wf_1"}))
	spared("reused by another", true)
	old := time.Now().Add(-jobs.ReservationLife - time.Hour)
	must(t, os.Chtimes(filepath.Join(c.reservedDir(), "wf_2.json"), old, old))
	spared("expired", false)

	must(t, os.WriteFile(filepath.Join(c.reservedDir(), "wf_1.json"), nil, 0o600))
	spared("emptied by a power cut", true)
}
