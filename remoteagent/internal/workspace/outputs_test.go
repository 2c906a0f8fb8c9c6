package workspace

import (
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestPruneKeepsTheOutputsThatALostJobLeftInItsWorktree(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	spec := specOf(c.project("echo runs >.gitignore"), "j1", jobs.ModeWorktree)
	spec.Outputs = []string{"runs"}
	c.lose(spec, "mkdir runs; echo weights >runs/last")
	mentions(t, c.prune(jobs.Prune{Remove: true}), "outputs j1 nobody has fetched them")
	equal(t, "the checkpoint", c.sh(filepath.Join(c.Manager.state, "outputs", spec.Run, "j1"), "cat runs/last"), "weights")
}
