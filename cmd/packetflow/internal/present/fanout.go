package present

import (
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/internal/steppath"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
	"github.com/packetflow/packetflow/spec"
)

// resultParts are the jobs of the fan-out whose summaries make up a run's result, in its order.
// There are none if the result is anything else, so a label never stands on another job's text.
func resultParts(run api.Run, result string) []api.Job {
	if run.Source.Kind != spec.KindTOML || len(run.Steps) == 0 {
		return nil
	}
	last := run.Steps[len(run.Steps)-1]
	latest := map[int]api.Job{}
	for _, job := range run.Jobs {
		index, isItem := steppath.Item(job.CallPath)
		if isItem && job.Role == api.Work && job.Phase == last.Phase && job.Step == last.Name {
			latest[index] = job
		}
	}
	var parts []api.Job
	var joined []string
	for _, index := range slices.Sorted(maps.Keys(latest)) {
		job := latest[index]
		if job.Status == jobs.Completed && job.Verification != api.NotPassed {
			parts = append(parts, job)
			joined = append(joined, strings.TrimSuffix(job.Summary, "\n"))
		}
	}
	if strings.TrimRight(strings.Join(joined, "\n\n"), "\n") != strings.TrimRight(result, "\n") {
		return nil
	}
	return parts
}

// ItemName is a job's fan_out value as its label has it, or else the whole label. It is yet to be cleaned.
func ItemName(job api.Job) string { return strings.TrimPrefix(job.Label, job.Step+": ") }

// labelled puts each job's fan_out value over its summary, or beside it if all are a command's one line.
func (s Style) labelled(parts []api.Job) string {
	var rows Table
	var blocks []string
	brief := true
	for _, job := range parts {
		label := s.Bold(Line(ItemName(job)))
		text := strings.TrimRight(Clean(printed.Fold(job.Summary)), "\n")
		switch {
		case strings.TrimSpace(text) == "":
			text = s.Faint("no output")
		case !IsShell(job):
			inset := Style{Color: s.Color, Width: max(s.Width-2, 0)}
			text, brief = inset.Markdown(job.Summary), false
		case strings.Contains(text, "\n"):
			brief = false
		}
		rows.Add(label, text)
		blocks = append(blocks, label+"\n"+Indent(text, "  "))
	}
	if brief {
		return rows.Text(0)
	}
	return strings.Join(blocks, "\n")
}
