package supervisor

import (
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

const (
	maxLogLine = 4 << 10
	maxPhases  = 1000
)

// progress is a run's steps and log. After a restart the engine runs again from its start, and reports them all a
// second time. That must neither repeat a line nor move a step back.
type progress struct {
	steps []store.Step
	// stepAt gives each step's index by its key.
	stepAt map[string]int

	log []store.Line
	// safe is the number of the last line that is known to be on disk.
	safe uint64
	// owed counts, by their text, the stored lines that the restarted engine has yet to log again. forgotten
	// counts the lines that it will log again but which the log has since dropped as too old.
	owed      map[string]int
	forgotten int

	// nullBranches counts the script's failed branches since the engine last started.
	nullBranches int
}

func newProgress(stored snapshot.State) progress {
	p := progress{steps: stored.Steps, stepAt: map[string]int{}, log: stored.Log, owed: map[string]int{}}
	for i, step := range p.steps {
		p.stepAt[step.Key] = i
	}
	p.safe = p.lastLine().Seq
	p.forgotten = p.lastLine().EngineLines
	for _, line := range p.log {
		if line.Engine {
			p.owed[line.Text]++
			p.forgotten--
		}
	}
	return p
}

func (p *progress) lastLine() store.Line {
	if len(p.log) == 0 {
		return store.Line{}
	}
	return p.log[len(p.log)-1]
}

// replays reports whether an engine's line is one that an earlier controller logged.
func (p *progress) replays(text string) bool {
	switch {
	case p.owed[text] > 0:
		p.owed[text]--
	case p.forgotten > 0:
		p.forgotten--
	default:
		return false
	}
	return true
}

// Log adds a line of the engine's.
func (r *record) Log(text string) { r.addLine(text, true) }

// Note adds a line that a replay would not write again.
func (r *record) Note(text string) { r.addLine(text, false) }

func (r *record) addLine(text string, engine bool) {
	text = strings.ToValidUTF8(jobs.Clip(text, maxLogLine), "\uFFFD")
	p := &r.progress
	r.change(func(b *store.Batch) bool {
		if engine && p.replays(text) {
			return false
		}
		last := p.lastLine()
		line := store.Line{Seq: last.Seq + 1, Time: time.Now(), Text: text, Engine: engine, EngineLines: last.EngineLines}
		if engine {
			line.EngineLines++
		}
		p.log = append(p.log[max(len(p.log)+1-api.MaxLogLines, 0):], line)
		b.Line(r.run.ID, line)
		return true
	})
}

// since returns the record, its steps, and the log lines after a number. It first writes those lines to disk, if
// that has room. Otherwise a crash could give a number that a watcher has seen to another line.
func (r *record) since(seq uint64) snapshot.State {
	r.mu.Lock()
	p := &r.progress
	state := snapshot.State{Run: r.run, Steps: slices.Clone(p.steps), Log: snapshot.LinesAfter(p.log, seq)}
	last, safe := p.lastLine().Seq, p.safe
	r.mu.Unlock()
	if last > safe && r.db.Flush() {
		r.mu.Lock()
		defer r.mu.Unlock()
		p.safe = max(p.safe, last)
	}
	return state
}

// SetStep lists a step, or updates the one with its key. It never goes back.
func (r *record) SetStep(step store.Step) {
	r.AddPhase(step.Phase)
	p := &r.progress
	r.change(func(b *store.Batch) bool {
		i, listed := p.stepAt[step.Key]
		switch {
		case !listed:
			i = len(p.steps)
			p.steps = append(p.steps, step)
			p.stepAt[step.Key] = i
		case step.Equal(p.steps[i]) || behind(step, p.steps[i]):
			return false
		}
		p.steps[i] = step
		b.Step(r.run.ID, i, step)
		return true
	})
}

// behind reports whether a step has got less far than it had before.
func behind(step, before store.Step) bool {
	fewer := step.Attempts < before.Attempts || step.Items.Passed < before.Items.Passed || step.Items.Failed < before.Items.Failed
	return !step.Status.Terminal() && (before.Status.Terminal() || fewer)
}

// AddPhase lists a phase, if it is new.
func (r *record) AddPhase(title string) {
	r.change(func(b *store.Batch) bool {
		phases := r.run.Stats.Phases
		if title == "" || len(phases) >= maxPhases || slices.ContainsFunc(phases, func(p store.Phase) bool { return p.Title == title }) {
			return false
		}
		r.run.Stats.Phases = append(phases, store.Phase{Title: title})
		b.Run(&r.run)
		return true
	})
}

// CountNullBranch notes that a script's failed branch became null.
func (r *record) CountNullBranch() {
	r.change(func(b *store.Batch) bool {
		r.progress.nullBranches++
		if r.progress.nullBranches <= r.run.Stats.NullBranches {
			return false
		}
		r.run.Stats.NullBranches = r.progress.nullBranches
		b.Run(&r.run)
		return true
	})
}
