package session

import (
	"cmp"
	"errors"
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func named(s present.Style, run api.RunSummary) string {
	return s.Bold(present.Line(run.Workflow)) + " " + s.Accent(present.Line(run.ID))
}

// needs says what a run wants of the user. It is empty if nothing.
func needs(s present.Style, run api.Run) string {
	if run.Status != api.Running || !slices.Contains([]api.Waiting{api.OnPermission, api.OnLogin, api.OnKey}, run.WaitingOn) {
		return ""
	}
	return s.Warn("? ") + named(s, run.RunSummary) + " " + s.Warn(present.HoldupOnScreen(run)) + "\n"
}

// confirmation notices the end of a hand-off that no command waited for, since the link was down.
type confirmation struct{ awaited bool }

// came reports whether the run's computer has confirmed such a hand-off just now.
func (c *confirmation) came(run api.Run) bool {
	was := c.awaited
	c.awaited = run.HandingOff && (was || run.WaitingOn != "")
	return was && run.Status == api.Running && present.HandedOff(run.RunSummary)
}

// confirmed tells the user that a hand-off has come through.
func confirmed(s present.Style, run api.Run) string {
	return named(s, run.RunSummary) + " is handed off.\n" + s.Custody(run, nil)
}

// reopened says which stored conversation goes on.
func reopened(s present.Style, conversation api.Conversation) string {
	what := "Going on with " + s.Accent(present.Line(conversation.ID))
	if conversation.Parent != "" {
		what += ", a fork of " + present.Line(conversation.Parent)
	}
	return s.Join(what, s.Faint(present.Count(len(conversation.Turns), "turn"))) + "\n"
}

// failureOf is why a turn did not complete.
func failureOf(turn api.Turn) error {
	return errors.New(cmp.Or(turn.Error, "the turn was "+string(turn.Status)))
}
