package activity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// succession is how a new job goes on from one that has ended: because its call
// says so, or because that one is an attempt at the same call that was cut short.
type succession struct {
	// from is the job whose conversation is taken, and files says where its work is.
	from  store.Job
	files jobs.Continuation
	// next is the next message of that conversation, and anew the prompt if it cannot be had.
	next, anew string
	// forget says that the conversation is itself why the job failed.
	forget bool
	// resumes says that from is an attempt at the same call.
	resumes bool
}

// listUnfinished fills s.unfinished, once s has the stored jobs.
func (s *Set) listUnfinished() {
	listed := map[*job]bool{}
	for _, j := range s.jobs {
		if j.rec.Status == jobs.Completed || j.rec.Epoch == s.options.Epoch {
			continue
		}
		for ; j != nil && j.rec.TaskHash != "" && !listed[j]; j = s.byID[j.rec.Continues] {
			listed[j] = true
			s.unfinished[j.rec.TaskHash] = append(s.unfinished[j.rec.TaskHash], j)
		}
	}
}

// claimUnfinished takes a job of s.unfinished that had the same task and place,
// under another model or other limits. It is nil if there is none.
func (s *Set) claimUnfinished(path, taskHash string) *job {
	for _, j := range s.unfinished[taskHash] {
		hash := j.rec.InputHash
		if j.rec.CallPath == path && slices.Contains(s.unclaimed[hash], j) {
			return claim(s.unclaimed, hash, func(other *job) bool { return other == j })
		}
	}
	return nil
}

// succeed returns how a call's next attempt goes on from earlier work, or nil if it
// starts from nothing. previous is the last attempt, if any. The caller holds the lock.
func (s *Set) succeed(call Call, previous *job) *succession {
	model := call.Choice.String()
	if call.Choice.Driver == jobs.DriverShell {
		previous = nil // a command cannot go on from where it was
	}
	// An attempt that got no reply has added nothing, so the one before it is taken.
	forget, refusals := false, 0
	for ; previous != nil && previous.rec.Result != nil; previous = previous.previous {
		rec := previous.rec
		if e := rec.Result.Error; e != nil && e.Code == jobs.CodeFailed && rec.Model == model {
			if e.Snag == jobs.Refused {
				refusals++ // one may be the service's own fault
			}
			forget = forget || e.Snag == jobs.Stuck || refusals > 1
		}
		if rec.Usage.Requests > 0 || len(rec.Tools) > 0 {
			return s.afterInterruption(call, rec, forget)
		}
	}
	if call.Continues == "" {
		return nil
	}
	from := s.ended(call.Continues)
	return &succession{from: from, files: s.filesOf(from), next: call.Spec.Prompt, anew: call.Anew, forget: forget}
}

// ended returns the record of a job that a call may go on from. It is empty if there is none.
func (s *Set) ended(id string) store.Job {
	if j := s.byID[id]; j != nil && j.rec.Status.Terminal() {
		return j.rec
	}
	f := s.options.Owner.Manifest().FollowUp
	if f == nil || f.Job != id {
		return store.Job{}
	}
	followed := store.Job{ID: id, Result: &jobs.Result{Outputs: f.Outputs}}
	if work := f.LastWork(); work != nil {
		followed.Result.Change = &work.Change
	}
	return followed
}

// filesOf says where a job's work is. If it made no commit, that is all that it started from.
func (s *Set) filesOf(rec store.Job) jobs.Continuation {
	var files jobs.Continuation
	switch {
	case rec.Result != nil && rec.Result.Change != nil:
		change := rec.Result.Change
		files = jobs.Continuation{Worktree: change.Worktree, Base: change.Base, Commit: change.Commit}
	case rec.HadWorktree():
		files = s.filesOf(s.ended(rec.Continues))
		files.Unsaved = true
	}
	files.Job = origin(rec)
	return files
}

// afterInterruption is how a call goes on from rec, an attempt at it that was cut short.
func (s *Set) afterInterruption(call Call, rec store.Job, forget bool) *succession {
	why := "it was interrupted"
	if e := rec.Result.Error; e != nil {
		why = cmp.Or(interruptions[e.Code], why)
	}
	if left := unresolved(rec.Result.Change); left != nil && rec.Result.Error != nil && rec.Result.Error.Code == left.Code {
		why = left.Message
	}
	next := "This job stopped before you had finished, since " + why + "." +
		" It has now been resumed, with its limits of time and turns renewed."
	anew := call.Spec.Prompt
	if call.Continues != "" {
		anew = call.Anew
	}
	if rec.Mode.Writes() {
		next += " Your edits are in place, but no process that you started is still running."
		anew += "\n\nAn earlier attempt at this task stopped before it had finished, and its edits are in your files." +
			" Look at them first, and keep what is right."
	}
	next += " Go on from where you were, and repeat nothing that is done. Your last message must cover the whole task."
	return &succession{from: rec, files: s.filesOf(rec), next: next, anew: anew, forget: forget, resumes: true}
}

// interruptions are the causes that a model is told. An error's own text is advice for the user.
var interruptions = map[jobs.Code]string{
	jobs.CodeQuota:   "the model's service could not be used",
	jobs.CodeAuth:    "the model's service could not be used",
	jobs.CodeMaxCost: "the run was paused",
	jobs.CodeTimeout: "it ran out of time",
	jobs.CodeLost:    "its computer went down",
}

// goOn gives a job that is about to start the conversation and the files that it goes on from.
func (j *job) goOn(how *succession) error {
	spec := j.task.Spec
	earlier := how.files
	spec.Continues = &earlier
	if how.resumes && spec.Workspace.Mode == jobs.ModeSharedTurn && !earlier.Unsaved {
		spec.Workspace.From = earlier.Commit // any later turn is taken again
	}
	if spec.Driver != jobs.DriverShell {
		var past Past
		if !how.forget {
			var err error
			past, err = j.set.recall(how.from)
			if err != nil {
				return err
			}
		}
		spec.History, spec.Prompt = past.Messages, cmp.Or(how.anew, how.next)
		if len(past.Messages) > 0 {
			spec.Prompt, earlier.Remembers = how.next+unknownOutcomes(past.Unknown), true
		}
		if earlier.Remembers && past.Provider == spec.Model.Provider {
			earlier.Session, earlier.Dir = past.Session, past.Dir
		}
	}
	j.set.mu.Lock()
	defer j.set.mu.Unlock()
	j.task.Spec = spec
	return nil
}

// recall is Recall, but the job that the run follows up on has left its conversation in the run's seed.
func (s *Set) recall(rec store.Job) (Past, error) {
	if m := s.options.Owner.Manifest(); m.FollowUp != nil && m.FollowUp.Job == rec.ID {
		rec = store.Job{ID: m.Run}
	}
	return Recall(s.options.Store, rec)
}

func unknownOutcomes(calls []jobs.ToolCall) string {
	const maxArguments = 300
	if len(calls) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n\nThe outcome of these calls is unknown. Find out what each has done before you repeat it:")
	for _, call := range calls {
		fmt.Fprintf(&b, "\n- %s %s", call.Name, jobs.Clip(call.Arguments, maxArguments))
	}
	return b.String()
}
