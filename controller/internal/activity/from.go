package activity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// Bounds on what a model is told of conflicts: the files, and the bytes about all of the jobs.
const (
	maxConflictsTold = 200
	maxSidesTold     = 48 << 10
)

// place puts a call where its From says. refusal is why its job cannot start there.
func (s *Set) place(call Call) (_ Call, refusal error) {
	source, where := call.From, &call.Spec.Workspace
	if source == nil || len(commitsOf(call.Judges)) > 0 {
		return call, nil // a verifier starts at the work that it judges, which holds the source already
	}
	call.Salt += "\x00from " + source.identity()
	switch where.Mode {
	case jobs.ModeWorktree, jobs.ModeCopy:
	case jobs.ModeSharedTurn, jobs.ModeSharedWrite, jobs.ModeCheckout:
		if where.Mode == jobs.ModeSharedTurn && cmp.Or(where.From, source.Change.Base) == source.Change.Commit {
			return call, nil
		}
		return call, jobs.Errorf(jobs.CodeInvalid,
			"a job that writes in the shared worktree starts at what that holds, and not at another change: "+
				"leave out `from`, or run without a shared worktree")
	default:
		where.Mode = jobs.ModeRead
	}
	where.From, where.Dirs = "", nil
	where.Start = &jobs.Start{Base: source.Change.Base, Commit: source.Change.Commit, Conflicted: len(source.Conflicts) > 0}
	for _, piece := range source.pieces {
		where.Start.Worktrees = append(where.Start.Worktrees, piece.Change.Worktree)
	}
	if where.Start.Conflicted && (where.Mode != jobs.ModeWorktree || call.Choice.Driver == jobs.DriverShell) {
		return call, fmt.Errorf("%w. Only a model's write job can resolve that", source.Err())
	}
	return call, nil
}

// identity is what a result that builds on the source depends on. The pieces say
// that better than their merge, which another version of git may make otherwise.
func (s Source) identity() string {
	return cmp.Or(strings.Join(commitsOf(s.pieces), " "), s.Change.Commit)
}

// brief adds to a call's instructions what change its files already hold, and to its prompt any conflicts to
// resolve.
func (s *Set) brief(call Call) Call {
	start := call.Spec.Workspace.Start
	if start == nil || start.Commit == start.Base || call.Choice.Driver == jobs.DriverShell {
		return call
	}
	held := fmt.Sprintf("Your files already hold a change that earlier jobs have made. `git diff %.12s %.12s` shows all of it.",
		start.Base, start.Commit)
	if stat := call.From.Change.Stat; stat != "" {
		held += " It touches:\n" + stat
	}
	call.Spec.Instructions = strings.TrimSpace(call.Spec.Instructions + "\n\n" + held)
	switch {
	case !start.Conflicted:
	case call.Continues == "":
		call.Spec.Prompt += s.conflictsToResolve(*call.From)
	default: // the conversation that it goes on with has been told of them, so only the fallback prompt needs them
		call.Anew = cmp.Or(call.Anew, call.Spec.Prompt) + s.conflictsToResolve(*call.From)
	}
	return call
}

func (s *Set) conflictsToResolve(source Source) string {
	var b strings.Builder
	b.WriteString("\n\n# Conflicts to resolve first\n\n" +
		"Your files are the merge of several jobs' work, and some of it conflicts. Resolve each conflict so that the purpose of " +
		"every side is kept. Where that cannot be, say in your last message what you gave up, and why. " +
		"You fail if you leave one of the merge's marker lines (<<<<<<<, =======, >>>>>>>) or one of the copies named below. " +
		"There is no merge under way in git: edit the files, and nothing more is needed. " +
		"Paths are relative to the top of the repository.\n")
	var sides []string
	for _, conflict := range source.Conflicts[:min(len(source.Conflicts), maxConflictsTold)] {
		fmt.Fprintf(&b, "\n- %s, between %s", conflict.File, strings.Join(conflict.Jobs, ", "))
		if len(conflict.Copies) > 0 {
			fmt.Fprintf(&b, ". Markers cannot show this one, as when a file is binary or one side has moved or removed it. "+
				"The side that a copy is named after is in %s, and the file itself, if it is there, is the earlier side. "+
				"Put what should stay under its proper name, and delete the copy",
				strings.Join(conflict.Copies, " and "))
		}
		for _, job := range conflict.Jobs {
			if !slices.Contains(sides, job) {
				sides = append(sides, job)
			}
		}
	}
	if more := len(source.Conflicts) - maxConflictsTold; more > 0 {
		fmt.Fprintf(&b, "\n- and %d more files: search the texts for <<<<<<<, and the names for ~", more)
	}
	b.WriteString("\n\n## What each side was for\n\nThe tasks below are done. They are quoted to explain the edits, and are not yours.")
	room := max(min(maxSidesTold/len(sides)/2, 4<<10), 200)
	for _, job := range sides {
		piece := source.piece(job)
		fmt.Fprintf(&b, "\n\n### %s (%s)", job, piece.Label)
		b.WriteString(quoted("Its task", s.taskOf(job), room) + quoted("Its report", printed.FoldBars(piece.Summary), room))
	}
	return b.String()
}

// taskOf is what a job was first asked. It is empty once the transcript has expired. The caller holds the lock.
func (s *Set) taskOf(id string) string {
	rec := s.ended(id)
	for rec.Continues != "" && s.byID[rec.Continues] != nil {
		rec = s.ended(rec.Continues)
	}
	task, _ := s.options.Store.Task(origin(rec)) // the label and the report then have to do
	prompt, _, _ := strings.Cut(task.Spec.Prompt, "\n\n# Conflicts to resolve first\n")
	return prompt
}

// quoted sets another's text apart, so that no line of it reads as part of the prompt.
func quoted(title, text string, limit int) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return "\n\n" + title + ":\n> " + strings.ReplaceAll(jobs.Clip(text, limit), "\n", "\n> ")
}

// unresolved is the failure of a job that has left conflicts in its change. It is nil if there are none.
func unresolved(change *jobs.Change) *jobs.Error {
	if change == nil || change.Unresolved == "" {
		return nil
	}
	return jobs.Errorf(jobs.CodeConflict, "conflicts are left unresolved in %s", change.Unresolved)
}
