package activity

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// A computer is not trusted to keep its own caps.
const (
	maxTranscript = 256 << 20
	maxToolNames  = 200
	maxDoing      = 160
)

// maxQueued is the most bytes of a job's events that wait for the store's next
// commit. The computer's journal has them, so after a crash they are fetched again.
const maxQueued = 128 << 10

// Intend implements manager.Ledger.
func (j *job) Intend(agentStore string) error {
	stored, err := j.intend(agentStore)
	if err != nil {
		return err
	}
	return stored.Wait(j.set.options.Following)
}

func (j *job) intend(agentStore string) (*store.Commit, error) {
	s := j.set
	s.mu.Lock()
	defer s.mu.Unlock()
	if pause := s.checkBudget(); pause != nil && !j.admitted {
		s.haltLocked(pause)
	}
	if pause := j.fund(); pause != nil {
		s.haltLocked(pause)
	}
	if err := context.Cause(j.stop); err != nil {
		return nil, err
	}
	j.rec.Store, j.rec.Status, j.rec.Started = agentStore, jobs.Running, time.Now()
	j.rec.Unseated = j.task.Spec.GPUs > 0
	j.shortenInputs()
	var b store.Batch
	b.Task(&j.task)
	return j.save(&b), nil
}

// urgent events are stored before anything acts on them. A model's turn is not
// one: its question is stored with its answer at the latest.
func urgent(e jobs.Event) bool {
	return e.Result != nil || e.Question != nil && e.Question.Kind != jobs.AskModel
}

// Record implements manager.Ledger.
func (j *job) Record(events []jobs.Event) error {
	var b store.Batch
	var size int64
	for _, e := range events {
		encoded := b.Event(j.task.Spec.ID, e)
		size += cmp.Or(printed.Cost(e), int64(encoded))
		if e.Kind == jobs.EventAnswered {
			b.DropAnswer(j.task.Spec.ID, e.Answered)
		}
	}
	stored, queued, err := j.record(events, &b, size)
	if err != nil {
		return err
	}
	if queued >= maxQueued || stored.Settled() || slices.ContainsFunc(events, urgent) {
		return stored.Wait(j.set.options.Following)
	}
	return nil
}

// record applies events to the job's record, and queues that together with b, which holds the events. queued is
// the bytes of the job's events that now wait for the disk.
func (j *job) record(events []jobs.Event, b *store.Batch, size int64) (stored *store.Commit, queued int64, _ error) {
	j.set.mu.Lock()
	defer j.set.mu.Unlock()
	if j.rec.Status.Terminal() {
		return nil, 0, errors.New("protocol error: events after the job's result")
	}
	j.rec.Bytes += size
	if j.rec.Bytes > maxTranscript {
		return nil, 0, jobs.Errorf(jobs.CodeFailed, "the job's transcript is over the limit of %d MiB", maxTranscript>>20)
	}
	if j.stored == nil || j.stored.Settled() {
		j.queued = 0
	}
	j.queued += size
	for _, e := range events {
		j.apply(e)
		dropped, freed := j.keeper.Add(e)
		b.DropEvents(j.rec.ID, dropped)
		j.rec.Bytes -= freed
	}
	j.appended.Fire()
	return j.save(b), j.queued, nil
}

// hear takes from an event, new or stored, what is kept only in memory.
func (j *job) hear(e jobs.Event) {
	if e.Seq == 1 || e.Kind == jobs.EventWaiting {
		j.began = e.Time
	}
	if j.task.Gateway != nil {
		j.talk.Apply(e)
	}
}

// apply updates the job's record with a new event. The caller holds the lock.
func (j *job) apply(e jobs.Event) {
	j.rec.Events = e.Seq
	j.applySeat(e)
	j.applyCost(e)
	j.noteInputs(e)
	j.hear(e)
	switch {
	case e.Message != nil:
		j.draft = nil
		j.applyCalls(e.Message.Calls)
	case e.Compaction != nil:
		j.draft = nil
	case e.Usage != nil && j.task.Gateway == nil:
		j.use(*e.Usage)
	case e.Question != nil && e.Question.Kind == jobs.AskPermission:
		j.rec.Permissions.Requests++
	case e.Result != nil:
		// The laptop may hear of the end much later, so the computer's clock gives the length.
		took := min(max(e.Time.Sub(j.began), 0), max(time.Now().Round(0).Sub(j.rec.Started), 0))
		j.end(j.vet(*e.Result), j.rec.Started.Add(took))
	case e.Kind == jobs.EventOutput:
		j.showLine(printed.LastLine(e.Text))
	case e.Kind == jobs.EventLive:
		outermost, _, _ := strings.Cut(e.Text, "\n")
		j.showLine(outermost)
	case e.Kind == jobs.EventDenied:
		j.rec.Permissions.Denials++
		j.note(e.Text)
	case e.Kind == jobs.EventNotice:
		j.note(e.Text)
	}
}

// showLine makes a line that a command printed part of what the job is doing.
func (j *job) showLine(line string) {
	const callWidth = 40
	switch {
	case line == "":
	case j.call == "":
		j.rec.Doing = firstWords(line)
	default:
		j.rec.Doing = firstWords(fmt.Sprintf("%.*s · %s", callWidth, j.call, line))
	}
}

// note adds a line about the job to the run's log. The caller holds the lock.
func (j *job) note(text string) { j.set.options.Owner.Note(j.rec.Label + ": " + text) }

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
	j.rec.Tools = counts
	j.rec.Doing = firstWords(strings.Join([]string{last.Name, args.Command, args.Pattern, args.Path}, " "))
	j.call = j.rec.Doing
}

// firstWords is the start of a text, on one line.
func firstWords(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxDoing)], "")
	return strings.Join(strings.Fields(text), " ")
}
