package activity

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// A computer is not trusted to keep its own caps.
const (
	maxTranscript = 256 << 20
	maxToolNames  = 200
	maxDoing      = 160
)

// Intend implements manager.Ledger.
func (j *job) Intend(agentStore string) error {
	r := j.run
	r.mu.Lock()
	if pause := r.checkBudget(); pause != nil && !j.admitted {
		r.haltLocked(pause)
	}
	if err := context.Cause(j.stop); err != nil {
		r.mu.Unlock()
		return err
	}
	j.rec.Store, j.rec.Status, j.rec.Started = agentStore, jobs.Running, time.Now()
	j.touch()
	var b store.Batch
	b.Task(&j.task)
	wait := j.save(&b)
	r.mu.Unlock()
	return wait()
}

// Events wait for the job's next write, within these bounds. The computer's
// journal has them, so after a crash they are only fetched again.
const (
	holdTime  = 25 * time.Millisecond
	holdBytes = 128 << 10
)

// urgent events are stored before anything acts on them. A model's turn is not
// one: its question is stored with its answer at the latest.
func urgent(e jobs.Event) bool {
	return e.Result != nil || e.Question != nil && e.Question.Kind != jobs.AskModel
}

// Record implements manager.Ledger.
func (j *job) Record(events []jobs.Event) error {
	r := j.run
	var b store.Batch
	var size int64
	for _, e := range events {
		size += int64(b.Event(j.task.Spec.ID, e))
		if e.Kind == jobs.EventAnswered {
			b.DropAnswer(j.task.Spec.ID, e.Answered)
		}
	}

	r.mu.Lock()
	if j.rec.Status.Terminal() {
		r.mu.Unlock()
		return errors.New("protocol error: events after the job's result")
	}
	if err := j.held.err; err != nil {
		r.mu.Unlock()
		return err
	}
	if j.rec.Bytes += size; j.rec.Bytes > maxTranscript {
		r.mu.Unlock()
		return jobs.Errorf(jobs.CodeFailed, "the job's transcript is over the limit of %d MiB", maxTranscript>>20)
	}
	for _, e := range events {
		j.apply(e)
	}
	j.touch()
	j.held.batch.Add(&b)
	if j.held.size += size; j.held.size < holdBytes && !slices.ContainsFunc(events, urgent) {
		if j.held.timer == nil {
			j.held.timer = time.AfterFunc(holdTime, j.flush)
		}
		r.mu.Unlock()
		return nil
	}
	wait := j.save(&store.Batch{})
	r.mu.Unlock()
	return wait()
}

// held are the events that the job's record counts, and the store lacks so far.
type held struct {
	batch store.Batch
	size  int64
	timer *time.Timer
	// err is a failure to store some. The job's next events then end it.
	err error
}

// flush stores the held events, if there are any.
func (j *job) flush() {
	j.run.mu.Lock()
	wait := func() error { return nil }
	if j.held.size > 0 {
		wait = j.save(&store.Batch{})
	}
	j.run.mu.Unlock()
	_ = wait() // it is kept in held.err
}

func (j *job) apply(e jobs.Event) {
	j.rec.Events = e.Seq
	if j.task.Gateway != nil {
		j.talk.Apply(e)
	}
	switch {
	case e.Message != nil:
		j.draft = nil
		j.applyCalls(e.Message.Calls)
	case e.Usage != nil && j.task.Gateway == nil:
		j.use(*e.Usage)
	case e.Question != nil && e.Question.Kind == jobs.AskPermission:
		j.rec.Permissions.Requests++
	case e.Result != nil:
		j.end(j.vet(*e.Result))
	case e.Kind == jobs.EventOutput:
		text := strings.TrimSpace(e.Text)
		j.rec.Doing = firstWords(text[strings.LastIndexAny(text, "\r\n")+1:])
	case e.Kind == jobs.EventDenied:
		j.rec.Permissions.Denials++
		fallthrough
	case e.Kind == jobs.EventNotice:
		j.run.logLocked(j.rec.Label + ": " + e.Text)
	}
}

func (j *job) applyCalls(calls []jobs.ToolCall) {
	if len(calls) == 0 {
		return
	}
	// Views share the map, so it is replaced and not changed.
	counts := map[string]int{}
	maps.Copy(counts, j.rec.Tools)
	for _, call := range calls {
		if name := firstWords(call.Name); len(counts) < maxToolNames || counts[name] > 0 {
			counts[name]++
		}
	}
	last := calls[len(calls)-1]
	var args struct{ Path, Pattern, Command string }
	_ = json.Unmarshal([]byte(last.Arguments), &args) // the name alone will do
	j.rec.Tools, j.rec.Doing = counts, firstWords(strings.Join([]string{last.Name, args.Command, args.Pattern, args.Path}, " "))
}

// firstWords is the start of a text, on one line.
func firstWords(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxDoing)], "")
	return strings.Join(strings.Fields(text), " ")
}

// vet makes a computer's result one that engines can rely on.
func (j *job) vet(result jobs.Result) jobs.Result {
	s := j.task.Spec
	result.Summary = jobs.Clip(result.Summary, jobs.MaxSummary)
	if j.rec.Role == api.Verifier && s.Driver == jobs.DriverShell && givesVerdict(result) {
		result.Status = jobs.Completed
	}
	if result.Status == jobs.Completed && s.Schema != nil {
		if s.Driver == jobs.DriverShell {
			result.Value = json.RawMessage(result.Summary)
		}
		if err := validate(s.Schema, string(result.Value)); err != nil {
			result.Status, result.Value, result.Error = jobs.Failed, nil, jobs.AsError(err)
		}
	}
	switch {
	case result.Status == jobs.Completed:
		result.Error = nil
	case !result.Status.Terminal() || result.Error == nil:
		return jobs.Failure(jobs.Errorf(jobs.CodeFailed, "protocol error: the job ended as %q with no cause", result.Status))
	case result.Status == jobs.Cancelled && j.stop.Err() != nil:
		// The computer knows only that it was asked to; the reason is here.
		result.Error = jobs.Errorf(jobs.CodeCancelled, "%v", context.Cause(j.stop))
	}
	return result
}

// givesVerdict reports whether a shell verifier's non-zero exit means "fail",
// and not that it could not judge: 126 and 127 are a command that did not run.
func givesVerdict(result jobs.Result) bool {
	if result.Error == nil || result.Error.Code != jobs.CodeExit || len(result.Commands) == 0 {
		return false
	}
	exit := result.Commands[len(result.Commands)-1].Exit
	return exit > 0 && exit != 126 && exit != 127
}
