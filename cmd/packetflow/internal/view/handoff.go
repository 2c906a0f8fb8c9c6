package view

import (
	"context"
	"strings"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// handOff has the run's computer drive it, or sends the key that it waits for there.
func (v *view) handOff(run api.Run) {
	call := func(ctx context.Context, controller *client.Client, sendKey *bool) (api.Run, error) {
		return controller.HandOff(ctx, api.HandOff{RunRef: api.RunRef{Run: run.ID}, SendKey: sendKey})
	}
	switch {
	case present.CanHandOff(run.RunSummary):
		doing := "handing off " + named(run)
		v.confirm(ui.Question{
			Title: "Hand " + named(run) + " off to " + present.Line(run.Computer) + "?",
			Body:  "It then finishes with this machine off, and cannot be taken back. No job is restarted.",
		}, doing, v.offeringKey(run, doing, call))
	case present.AwaitsKey(run.RunSummary):
		v.offerKey(run, named(run)+" waits for a key that "+run.Computer+" does not have.", "sending the key", call)
	case run.Status != api.Running || run.StopRequested:
		v.warn("Only a run that is going on can be handed off.")
	case run.Computer == "local":
		v.warn("A local run has no other computer to be handed off to.")
	case run.HandingOff:
		v.warn("The hand-off is under way, and goes on as soon as " + run.Computer + " can be reached.")
	default:
		v.warn(run.Computer + " drives " + named(run) + " already.")
	}
}

// setGoing is a call that may have a computer drive a run. With a nil sendKey, the computer's setting decides.
type setGoing func(ctx context.Context, controller *client.Client, sendKey *bool) (api.Run, error)

// offeringKey makes the call, and if that is refused for want of a key, asks whether to send it.
func (v *view) offeringKey(run api.Run, doing string, call setGoing) work {
	return func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		going, err := call(ctx, controller, nil)
		if jobs.CodeOf(err) != jobs.CodeNoKey {
			return goesOn(going), err
		}
		// The rest of the message gives the command line's choices.
		lack, _, _ := strings.Cut(err.Error(), ". ")
		v.ui.Post(ctx, func() { v.offerKey(run, "Nothing has changed: "+lack+".", doing, call) })
		return nil, nil
	}
}

func (v *view) offerKey(run api.Run, why, doing string, call setGoing) {
	v.confirm(ui.Question{
		Title: "Send the key to " + present.Line(run.Computer) + "?", Sudden: true,
		Body: why + "\nOnly the keys that this run needs go there, into one process's memory.",
	}, doing, func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		going, err := call(ctx, controller, new(true))
		return goesOn(going), err
	})
}

// goesOn is the news of a run that was set going. The run's own lines say what is safe, since that may change.
func goesOn(run api.Run) ui.Render {
	switch {
	case run.HandingOff:
		return done(named(run)+" is being handed off", run.Computer+" has not confirmed that yet")
	case run.Status != api.Running:
		return func(s present.Style) string {
			return present.Glyph(s, run.Status) + " " + named(run) + " " + present.Word(s, run.Status)
		}
	case present.HandedOff(run.RunSummary):
		return done(named(run) + " goes on, driven by " + run.Computer)
	}
	return done(named(run) + " goes on")
}

// custody is the line that says who drives a run, and how old the copy of it is. It is empty if that goes without saying.
func custody(s present.Style, run api.RunSummary, now time.Time) string {
	words, needsThisMachine := present.Driver(run, now)
	switch {
	case run.Status != api.Running && !run.Seen.IsZero():
		return s.Warn(present.Age(run, now) + ", since " + present.Line(run.Computer) + " cannot be asked")
	case run.Status != api.Running || run.Computer == "local":
		return ""
	case !present.HandedOff(run) && !run.HandingOff:
		return s.Faint(words)
	case needsThisMachine || !run.Seen.IsZero():
		return s.Warn(words)
	}
	return s.Good(words + ": it is safe to shut this machine down")
}
