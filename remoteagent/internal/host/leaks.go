package host

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
)

// The files that a job leaves are its user's, and are never masked. They are searched
// for secrets only to warn, so an error in the search does not fail the job.

const (
	// maxSearchedOutput and maxSearchedOutputs bound the search of a job's outputs, for one file and for all.
	maxSearchedOutput, maxSearchedOutputs = 1 << 20, 16 << 20
	// maxSearchedLine bounds the part of a line that a secretFinder keeps between two writes.
	maxSearchedLine = 128 << 10
)

func (j *job) searchChange(change *jobs.Change) {
	if change == nil || change.Commit == change.Base {
		return
	}
	found := &secretFinder{masker: j.secrets.Masker}
	_ = j.host.Diff(context.WithoutCancel(j.life), change.Worktree, change.Base, change.Commit, found)
	if found.name != "" {
		j.notice("warning: its change holds the value of the secret " + found.name + ", which `workflows diff` and `apply` do not mask")
	}
}

func (j *job) searchOutputs(left *jobs.Outputs) {
	if left == nil {
		return
	}
	room := int64(maxSearchedOutputs)
	for _, output := range left.Files {
		if output.Size > min(room, maxSearchedOutput) {
			continue
		}
		room -= output.Size
		file, err := os.OpenFile(filepath.Join(j.outputs.Out, output.Path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(file, output.Size))
		_ = file.Close()
		if name := j.secrets.Find(text); name != "" {
			j.notice("warning: its output " + output.Path + " holds the value of the secret " + name +
				", which `workflows fetch` does not mask")
			return
		}
	}
}

// secretFinder names the first secret in the lines that are written to it.
type secretFinder struct {
	masker *mask.Masker
	line   []byte
	name   string
}

func (f *secretFinder) Write(p []byte) (int, error) {
	if f.name != "" {
		return 0, io.ErrClosedPipe
	}
	f.line = append(f.line, p...)
	f.name = f.masker.Find(f.line)
	from := max(bytes.LastIndexByte(f.line, '\n')+1, len(f.line)-maxSearchedLine)
	f.line = f.line[:copy(f.line, f.line[from:])]
	return len(p), nil
}
