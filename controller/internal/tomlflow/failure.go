package tomlflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// stepFailure fails one step. Any other error stops or pauses the run.
type stepFailure struct {
	api.Failure
	// final says that no later step could start either.
	final bool
	// notes are paragraphs for the user. Unlike the message they reach no later
	// step's prompt, so their wording decides no replay.
	notes []string
}

func failuref(kind, format string, args ...any) *stepFailure {
	return &stepFailure{Failure: api.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

func (f *stepFailure) note(text string) {
	if text != "" {
		f.notes = append(f.notes, text)
	}
}

// inFull is the message with its notes.
func (f *stepFailure) inFull() string {
	return strings.Join(append([]string{f.Message}, f.notes...), "\n\n")
}

// headline is what later steps are told of a failure.
func (s *step) headline(failure *stepFailure) string {
	return fmt.Sprintf("step %q failed: %s", s.Name, failure.Message)
}

// describe is a step's failure as its workflow ends with it.
func (s *step) describe(failure *stepFailure) *api.Failure {
	described := *failure
	described.Message = s.headline(failure)
	// A script may put a nested workflow's failure in a prompt. In a run of the first release that had no notes, and must hash the same.
	if s.flow.Nested == "" || s.flow.run.Manifest().Replay != manifest.ReplaySpec {
		described.Message = described.inFull()
	}
	return &described.Failure
}

// maxLastWords bounds what a failure quotes of its workers, together.
const maxLastWords = 3 << 10

// withLastWords adds to a step's failure what its workers said last.
func (s *step) withLastWords(err error, work []activity.Outcome) error {
	failure, ok := errors.AsType[*stepFailure](err)
	if !ok {
		return err
	}
	// Where one job failed, those that it cut short have nothing to add.
	if i := slices.IndexFunc(work, func(job activity.Outcome) bool { return job.Job == failure.Job }); i >= 0 {
		work = work[i : i+1]
	}
	if words := s.lastWords(work); words != "" {
		failure.notes = slices.Insert(failure.notes, 0, words)
	}
	return err
}

// lastWords quotes the first few workers. A command's output is in its own error.
func (s *step) lastWords(work []activity.Outcome) string {
	if !s.byModel() {
		return ""
	}
	work = slices.DeleteFunc(slices.Clone(work), func(job activity.Outcome) bool { return strings.TrimSpace(job.Summary) == "" })
	work = work[:min(len(work), 4)]
	var quotes []string
	for _, job := range work {
		who := "The worker's last words"
		if s.Parallel && s.item == nil {
			who = fmt.Sprintf("The last words of %q", job.Label)
		}
		words := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(job.Summary), "\n"+disclaimer))
		quotes = append(quotes, who+": "+jobs.Clip(words, maxLastWords/len(work)))
	}
	return paragraphs(quotes...)
}
