package present

import (
	"fmt"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// HandedOff reports whether a run's computer drives it.
func HandedOff(run api.RunSummary) bool { return run.DrivenBy != "" && run.DrivenBy != "local" }

// CanHandOff reports whether this machine drives a run that its computer could.
func CanHandOff(run api.RunSummary) bool {
	return run.Status == api.Running && run.Computer != "local" && !HandedOff(run) && !run.HandingOff && !run.StopRequested
}

// AwaitsKey reports whether a handed-off run waits for a key to be sent.
func AwaitsKey(run api.RunSummary) bool {
	return run.Status == api.Running && HandedOff(run) && run.WaitingOn == api.OnKey
}

// Custody says whether a running run needs this machine, in lines. It is empty
// for a local run, and for one whose computer has not been heard from. typed
// words a command as the user would type it.
func (s Style) Custody(run api.Run, typed func(words ...string) string) string {
	computer := Line(run.Computer)
	switch {
	case run.Status != api.Running || run.Computer == "local":
		return ""
	case run.HandingOff:
		return fmt.Sprintf("%s %s has not confirmed the hand-off yet. Keep this machine on and online until it does.\n",
			Glyph(s, jobs.LevelWarn), computer)
	case !HandedOff(run.RunSummary):
		return s.Faint("New steps wait for this machine while it sleeps. To finish without it: ") +
			s.Accent(typed("workflows hand-off", run.ID)) + "\n"
	case !run.Seen.IsZero():
		return ""
	case run.WaitingOn == api.OnKey:
		return fmt.Sprintf("%s %s drives the run, but cannot finish it yet: %s\n",
			Glyph(s, jobs.LevelWarn), computer, s.Advice(Line(run.WaitingDetail)))
	}
	return fmt.Sprintf("%s %s drives the run. It is safe to shut this machine down.\n", Glyph(s, jobs.LevelOK), computer)
}

// Age says how old a copy of a handed-off run is, if its computer could not be asked.
func Age(run api.RunSummary, now time.Time) string {
	return when(!run.Seen.IsZero(), "as last seen "+Ago(run.Seen, now))
}

// Driver says in a few words who drives a running run, and whether the run still needs this machine.
func Driver(run api.RunSummary, now time.Time) (words string, needsThisMachine bool) {
	computer := Line(run.Computer)
	switch {
	case run.Computer == "local":
		return "runs on this machine", true
	case run.HandingOff:
		return computer + " has not confirmed the hand-off: keep this machine on and online", true
	case !HandedOff(run):
		return "this machine drives it: new steps wait while it sleeps", true
	case run.StopRequested && !run.Seen.IsZero():
		return computer + " may not have heard the stop yet: keep this machine on", true
	case !run.Seen.IsZero():
		return computer + " drives it, " + Age(run, now), false
	case AwaitsKey(run):
		return computer + " drives it, but cannot finish it without a key", true
	}
	return computer + " drives it", false
}

// Place is a run's computer, marked if that drives the run.
func (s Style) Place(run api.RunSummary, width int) string {
	return Fit(Line(run.Computer), width) + s.aside(when(HandedOff(run), "handed off")) + s.aside(when(run.HandingOff, "handing off"))
}
