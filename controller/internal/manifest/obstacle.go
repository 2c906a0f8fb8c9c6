package manifest

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/jobs"
)

// ReadOnlyNote explains the failure of a command that was refused a write.
const ReadOnlyNote = "The command seems to have tried to write, and this job is read-only. Put its results in $" + jobs.OutVar +
	`, or let it write with allow_write = true in its step, or isolation: "worktree" in a script.`

// Explain tells the user what an obstacle means in this run, and how to remove it.
// It is empty if there is nothing to tell.
func (m *Manifest) Explain(obstacle jobs.Obstacle) string {
	place, path := m.Place, obstacle.Ignored
	switch {
	case obstacle.ReadOnly:
		return ReadOnlyNote
	case path == "" || obstacle.Absent && !m.leftBehind(path):
		return ""
	}
	there := " on " + place.Computer.Name
	if place.Computer.IsLocal() {
		there = ""
	}
	text := fmt.Sprintf("The command seems to need the path %s, which git ignores, so the job's copy of the project lacks it.", path)
	switch {
	case obstacle.Absent && place.ProjectRoot == "":
		text += fmt.Sprintf(" A sync sends no such file: copy it into a folder%s, and name that with --root.", there)
	case obstacle.Absent:
		text += fmt.Sprintf(" A sync sends no such file: copy it into %s%s.", place.ProjectRoot, there)
	}
	file := filepath.Join(place.Root, ".packetflow.toml") + there
	next := "start a new run"
	switch {
	case place.Synced:
		file = filepath.Join(place.Project, ".packetflow.toml") + " on the machine that you sync from"
		next = "resume with --sync"
	case there != "":
		file += " (one in your own checkout counts only with --sync)"
	}
	return fmt.Sprintf("%s Link it in %s, and %s:\n  [worktree]\n  link = [%q]", text, file, next, path)
}

// leftBehind reports whether the checkout that was synced has a path. A deputy cannot tell.
func (m *Manifest) leftBehind(path string) bool {
	if !m.Place.Synced || m.Handed || !filepath.IsLocal(path) {
		return false
	}
	_, err := os.Lstat(filepath.Join(m.Place.Project, path))
	return err == nil
}
