package present

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// maxInputBytes bounds each input as a person sees it. The run's JSON has all of it.
const maxInputBytes = 4 << 10

// Inputs spells out a run's inputs or args. It is empty if the line in the run's header has them whole.
func (s Style) Inputs(run api.Run) string {
	if !strings.Contains(run.About, "…") && run.Continues == "" {
		return ""
	}
	var text string
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		value := Clean(jobs.Clip(run.Inputs[name], maxInputBytes))
		text += s.Faint(Line(name)) + "\n" + Indent(wrap(value, s.Width-2), "  ")
	}
	var args bytes.Buffer
	if json.Indent(&args, run.Args, "", "  ") == nil {
		text += Clean(jobs.Clip(api.Legible(args.Bytes()), maxInputBytes))
	}
	return text
}

// minAboutWidth is the least room in which a column still tells inputs apart.
const minAboutWidth = 30

// WithInputs is the text of a table that has a header, with what each further row is about.
// That is its last column, or a line under the row where the window has no room for one.
func (s Style) WithInputs(rows Table, abouts []string) string {
	if strings.Join(abouts, "") == "" {
		return rows.Text(s.Width)
	}
	lines, widest := rows.Lines(s.Width), 0
	for _, line := range lines {
		widest = max(widest, ansi.StringWidth(line))
	}
	if s.Width > 0 && s.Width-widest-2 < minAboutWidth {
		for i, about := range abouts {
			lines[i+1] += when(about != "", "\n"+Fit("  "+s.Faint(Line(about)), s.Width))
		}
		return strings.Join(lines, "\n") + "\n"
	}
	wider := Table{append(slices.Clip(rows[0]), s.Faint("INPUTS"))}
	for i, about := range abouts {
		wider.Add(append(slices.Clip(rows[i+1]), Line(about))...)
	}
	return wider.Text(s.Width)
}
