package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// report prints value as JSON if that was asked for, and else what text gives.
func report[T any](c *invocation, value T, text func(present.Style) string) error {
	if c.json {
		return c.printJSON(value)
	}
	_, err := io.WriteString(c.Out, text(c.Out.Style()))
	return err
}

// reportList is report for a list, which is never null. Without JSON, an empty
// list prints nothing on stdout.
func reportList[T any](c *invocation, list []T, text func(present.Style) string) error {
	if len(list) == 0 {
		return report(c, []T{}, func(present.Style) string { return "" })
	}
	return report(c, list, text)
}

// printJSON also escapes the control characters that JSON allows as they are.
func (c *invocation) printJSON(value any) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(c.Out)
	for _, r := range plain.String() {
		if present.Unsafe(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r)
		}
	}
	return out.Flush()
}

// note says something beside the point on stderr. The text must be clean.
func (c *invocation) note(text string) { c.progress.Print(c.Err.Style().Faint(text) + "\n") }

// typed is a command as the user would type it here.
func (a App) typed(words ...string) string {
	if a.Session != nil {
		return "/" + present.Line(strings.Join(words, " "))
	}
	return "packetflow " + present.Line(strings.Join(words, " "))
}

// confirm asks a question whose default is no. It needs Client.Prompt.
func (c *invocation) confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := c.Client.Prompt(ctx, api.Prompt{Text: question + " [y/N]"})
		switch answer = strings.ToLower(strings.TrimSpace(answer)); {
		case err != nil:
			return false, err
		case answer == "y" || answer == "yes":
			return true, nil
		case answer == "" || answer == "n" || answer == "no":
			return false, nil
		}
	}
}

// NextSteps lists the commands that a user is likely to want for a run.
func (a App) NextSteps(s present.Style, run api.Run) string {
	var steps present.Table
	offer := func(what, command string) { steps.Field(s, what, s.Accent(a.typed(command, run.ID))) }
	// A resume would find every attempt and verdict stored, and end the same way.
	rejected := run.Failure != nil && run.Failure.Kind == "verification"
	switch run.Status {
	case api.Running:
		offer("follow it", "workflows attach")
		offer("stop it", "workflows stop")
		return present.Indent(steps.Text(0), "  ")
	case api.Failed, api.Paused:
		if run.Failure != nil && run.Failure.Job != "" {
			steps.Field(s, "read the job's log", s.Accent(a.typed("jobs logs", run.Failure.Job)))
		}
		if !rejected {
			offer("go on from here", "workflows resume")
		}
	}
	if last, ok := lastRejected(run); ok && rejected {
		steps.Field(s, "see the last attempt", s.Accent(a.typed("workflows diff", run.ID)+" --job "+present.Line(last.ID)))
		if present.CanContinue(last) {
			steps.Field(s, "tell it what to do", s.Accent(a.typed("workflows continue", run.ID, "--job", last.ID, "TEXT")))
		}
	} else if present.HasChange(run) {
		offer("see the change", "workflows diff")
		if run.Status == api.Completed {
			offer("apply it here", "workflows apply")
		}
	}
	if i := slices.IndexFunc(run.Jobs, func(job api.Job) bool { return job.Unfinished }); i >= 0 && run.Status != api.Completed {
		steps.Field(s, "see a lost job's work", s.Accent(a.typed("workflows diff", run.ID)+" --job "+present.Line(run.Jobs[i].ID)))
	}
	// The agent hears of the runs that it started unasked.
	if a.Session != nil && run.Status != api.Cancelled && (run.Parent == "" || run.Parent != a.Session.Conversation()) {
		offer("discuss it", "bring")
	}
	if len(steps) == 0 {
		return ""
	}
	return present.Indent(steps.Text(0), "  ")
}

// lastRejected is the latest change that did not pass its verifier.
func lastRejected(run api.Run) (api.Job, bool) {
	for _, job := range slices.Backward(run.Jobs) {
		if job.DiffStat != "" && job.Verification == api.NotPassed {
			return job, true
		}
	}
	return api.Job{}, false
}
