package view

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// foldedLines is how much of a tool's result is shown until t is pressed.
const foldedLines = 6

// jobScreen is one job's transcript, live. The screen under it watches the run.
type jobScreen struct {
	*view
	run *watched
	id  string

	// life ends with the screen, and stop ends the present loading of the transcript.
	life       context.Context
	stop       context.CancelFunc
	unfolded   bool
	pager      ui.Pager
	transcript ui.Transcript
	loaded     bool
}

func (j *jobScreen) Open(ctx context.Context) {
	j.life = ctx
	j.load()
}

func (j *jobScreen) load() {
	ctx, cancel := context.WithCancel(j.life)
	j.stop = cancel
	j.loaded = false
	j.pager = ui.Pager{Follow: true}
	j.transcript = ui.Transcript{Pager: &j.pager}
	if !j.unfolded {
		j.transcript.ToolLines = foldedLines
	}
	isShell := present.IsShell(j.run.job(j.id))
	go func() {
		if isShell {
			// A command is not among its own events.
			detail, _ := j.client.Job(ctx, j.id)
			j.ui.Post(ctx, func() {
				j.pager.AddText(detail.Prompt, ui.Quoted)
				j.pager.Gap()
			})
		}
		stored := false
		job, err := j.client.Logs(ctx, api.Logs{Job: j.id, Follow: true}, func(events []jobs.Event) error {
			stored = true
			j.ui.Post(ctx, func() {
				for _, e := range events {
					j.transcript.Add(e)
				}
			})
			return nil
		})
		j.ui.Post(ctx, func() {
			j.conclude(job, stored, err)
			if jobs.CodeOf(err) == jobs.CodeUnreachable && j.run.Status == api.Running {
				go j.reloadOnceSeen(ctx, j.run.ID)
			}
		})
	}()
}

// reloadOnceSeen starts over when the computer that drives the run, and has the rest of the transcript, answers again.
func (j *jobScreen) reloadOnceSeen(ctx context.Context, id string) {
	for pause(ctx) {
		if run, err := j.client.Show(ctx, api.RunRef{Run: id, LastSeen: true}); err == nil && run.Seen.IsZero() {
			j.ui.Post(ctx, j.reload)
			return
		}
	}
}

func (j *jobScreen) reload() {
	j.stop()
	j.load()
}

// conclude adds what the events do not say.
func (j *jobScreen) conclude(job api.Job, stored bool, err error) {
	j.loaded = true
	add := func(text string, paint func(present.Style, string) string) {
		if text != "" {
			j.pager.Gap()
			j.pager.AddText(text, paint)
		}
	}
	if err != nil {
		j.pager.Add(ui.Problem(err))
		return
	}
	if !stored {
		j.pager.Add(func(s present.Style) string {
			return s.Faint("No transcript: the job never started, or it has expired.")
		})
		add(present.Summary(job), ui.Plain)
	}
	add(string(job.Value), ui.Plain)
	add(job.DiffStat, ui.Plain)
	add(jobCaveat(job), present.Style.Warn)
	add(string(job.Error), func(s present.Style, text string) string { return s.Bad(s.Advice(present.Clean(text))) })
}

func (j *jobScreen) Input(msg tea.Msg) {
	switch key := j.key(j, msg); {
	case j.pager.Key(key):
	case key == "t":
		j.unfolded = !j.unfolded
		j.reload()
	default:
		j.act(key, j.run.Run, j.run.job(j.id))
	}
}

func (j *jobScreen) Draw(f *ui.Frame) []string {
	job := j.run.job(j.id)
	hints := slices.Concat([]ui.Hint{{Key: "↑↓", Does: "scroll"}}, actions(j.run.Run, job), []ui.Hint{{Key: "esc", Does: "back"}})
	if !present.IsShell(job) {
		hints = append(hints, ui.Hint{Key: "t", Does: "tool output"})
	}
	footer := j.footer(f, hints...)

	glyph, note := f.JobGlyph(job), ""
	if !j.loaded {
		glyph = spin(f, j.run.RunSummary)
	}
	if _, asks := questionOf(j.run.Run, j.id); asks {
		note = f.Warn("needs permission")
	} else if !job.Status.Terminal() {
		note = f.JobNote(job)
	} else if job.Verification != "" {
		note = present.Qualified(f.Style, job.Verification, job.Weakened)
	}
	if age := present.Age(j.run.RunSummary, f.Now); age != "" {
		note = f.Warn(age)
	}
	took := present.JobTime(job, asOf(f, j.run.RunSummary))
	body := j.pager.Lines(f.Style, f.Height-len(footer)-3)
	lines := append([]string{
		title(f, f.Accent(present.Line(j.id)), present.Line(j.run.Workflow), f.Bold(present.JobName(job))),
		" " + f.Join(glyph+" "+present.Word(f.Style, present.JobStatus(job)), took, present.JobTokens(job),
			f.Faint(present.Line(job.Model)), note),
		f.Rule("", f.Faint(j.pager.Place())),
	}, body...)
	return append(ui.Fill(lines, f.Height-len(footer)), footer...)
}
