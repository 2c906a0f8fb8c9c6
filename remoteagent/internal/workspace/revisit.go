package workspace

import (
	"os"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Revisit is the place of a job that has ended, whose folder was dir. It makes
// nothing, and keeps a prune away until done. It fails with CodeNotFound if the folder is gone.
func (m *Manager) Revisit(spec jobs.Spec, dir string) (_ task.Place, done func(), _ error) {
	o := &opening{Manager: m, spec: spec, lease: &Lease{}}
	o.lease.releases = append(o.lease.releases, m.use(safeName(spec.Run)))
	// What is written in a worktree that jobs share would become part of another's change.
	mode := spec.Workspace.Mode
	place := task.Place{Roots: []string{dir}, Writable: mode == jobs.ModeWorktree || mode == jobs.ModeCheckout}
	if t := m.treeAt(dir); t != nil {
		o.lease.releases = append(o.lease.releases, m.use(t.Run))
		place = o.place(t, place.Writable)
	}
	place.Dir = dir
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return place, o.lease.release, nil
	}
	o.lease.release()
	why := "it was pruned or moved"
	if mode == jobs.ModeCopy || spec.Workspace.Start != nil && !mode.Writes() {
		why = "it was a copy, which was thrown away when the job ended"
	}
	return place, nil, jobs.Errorf(jobs.CodeNotFound,
		"the folder of %s is gone, since %s: `packetflow jobs logs %[1]s` shows what the job did", spec.ID, why)
}
