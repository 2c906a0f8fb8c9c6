package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/internal/steppath"
)

// outputsSize counts some outputs, as in "3 outputs (2 MB)". It is empty for none.
func outputsSize(count int, bytes int64) string {
	return when(count > 0, Count(count, "output")+" ("+Bytes(bytes)+")")
}

// runOutputs is outputsSize for all that a run's jobs have left, less what a later attempt has replaced.
func runOutputs(run api.Run) string {
	var count int
	var bytes int64
	seen := map[[2]string]bool{}
	for _, job := range slices.Backward(run.Jobs) {
		call := [2]string{job.CallPath, job.Label}
		if job.Step != "" {
			call[0] = steppath.Slot(job.CallPath)
		}
		if !seen[call] {
			seen[call] = true
			count += job.OutputCount
			bytes += job.OutputBytes
		}
	}
	return outputsSize(count, bytes)
}

// JobOutputs lists the first of a job's outputs under a heading. It is empty if there are none.
func (s Style) JobOutputs(job api.Job) string {
	const most = 20
	if job.OutputCount == 0 {
		return ""
	}
	var list strings.Builder
	shown := job.Outputs[:min(len(job.Outputs), most)]
	for _, file := range shown {
		list.WriteString(s.Join(Line(file.Path), s.Faint(Bytes(file.Size))) + "\n")
	}
	if more := job.OutputCount - len(shown); more > 0 {
		list.WriteString(s.Faint(fmt.Sprintf("and %d more", more)) + "\n")
	}
	return s.Section("Outputs ("+Bytes(job.OutputBytes)+")", list.String())
}
