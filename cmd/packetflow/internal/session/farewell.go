package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// farewell says what goes on, and the way back to it.
func (s *screen) farewell(ctx context.Context, style present.Style) string {
	going, err := stillGoing(ctx, s.app)
	text := leftRuns(style, going, s.turn != nil, time.Now())
	if err != nil && len(s.runs) > 0 {
		text = fmt.Sprintf("%s still going: %s\n", present.Count(len(s.runs), "run"), style.Accent("packetflow workflows"))
	}
	if s.turn != nil {
		text += "The agent is still answering, and needs this machine.\n"
	}
	if id := s.Conversation(); id != "" {
		text += "To go on with this conversation: " + style.Accent("packetflow --resume "+present.Line(id)) + "\n"
	}
	return text
}

// farewellPatience bounds the one call that leaving waits for. It asks no computer.
const farewellPatience = 2 * time.Second

// stillGoing lists the running runs of every project, since shutting this machine down affects them all.
func stillGoing(ctx context.Context, app cli.App) ([]api.RunSummary, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellPatience)
	defer cancel()
	controller := app.Client
	controller.Prompt, controller.Notice = nil, nil
	if app.DialRunning != nil {
		controller.Dial = app.DialRunning
	}
	runs, err := controller.Runs(ctx, api.ListRuns{All: true, LastSeen: true})
	return slices.DeleteFunc(runs, func(run api.RunSummary) bool { return run.Status != api.Running }), err
}

// maxLeftRuns is how many runs a farewell names. Those that need this machine come first.
const maxLeftRuns = 8

// leftRuns says which of the running runs need this machine. answering says that a conversation does.
func leftRuns(s present.Style, runs []api.RunSummary, answering bool, now time.Time) string {
	if len(runs) == 0 {
		return ""
	}
	var needing, others present.Table
	for _, run := range runs {
		if words, needs := present.Driver(run, now); needs {
			needing.Add(named(s, run), s.Warn(words))
		} else {
			others.Add(named(s, run), s.Join(words, s.Warn(present.Holdup(run))))
		}
	}
	rows := slices.Concat(needing, others)
	text := fmt.Sprintf("%s still going: %s\n", present.Count(len(runs), "run"), s.Accent("packetflow workflows --all"))
	text += present.Indent(rows[:min(len(rows), maxLeftRuns)].Text(0), "  ")
	if len(rows) > maxLeftRuns {
		text += s.Faint(fmt.Sprintf("  and %d more", len(rows)-maxLeftRuns)) + "\n"
	}
	if i := slices.IndexFunc(runs, present.CanHandOff); i >= 0 {
		text += "To let one finish without this machine: " + s.Accent("packetflow workflows hand-off "+present.Line(runs[i].ID)) + "\n"
	}
	switch {
	case len(needing) > 0 || answering:
		return text
	case slices.ContainsFunc(runs, func(run api.RunSummary) bool { return !run.Seen.IsZero() }):
		return text + "As last seen, no run needs this machine.\n"
	}
	return text + "No run needs this machine: it is safe to shut it down.\n"
}
