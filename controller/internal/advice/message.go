package advice

import (
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// ForComputer completes the advice in a message whose author did not know the computer's name, as its agent does not.
func ForComputer(computer, message string) string {
	for _, command := range []string{"packetflow doctor", "packetflow workflows prune"} {
		if strings.Contains(message, command) {
			message = strings.ReplaceAll(message, "`"+command+"`", "`"+on(computer, command)+"`")
		}
	}
	if strings.Contains(message, jobs.ComputerTable) {
		message = strings.ReplaceAll(message, jobs.ComputerTable, Table(computer))
	}
	return message
}

// goingOn matches the advice in a failure that needs the run's files.
var goingOn = lazy.Regexp("[:,] (or )?go on (without one )?with `packetflow workflows resume [^`]*`" +
	`|\s*(If those|To) [^\n]*:\n\s+packetflow workflows (resume|apply) .*`)

// ForRun makes the advice in the error of a run, or of a part of it, fit the run as it is now.
func ForRun(run *store.Run, message string) string {
	message = ForComputer(run.Computer, message)
	if run.Pruned {
		return goingOn().ReplaceAllString(message, "")
	}
	return strings.ReplaceAll(message, "--budget TOKENS`", "--budget "+strconv.FormatInt(nextBudget(run), 10)+"`")
}

func isOverBudget(run *store.Run) bool { return run.Failure != nil && run.Failure.Kind == "budget" }

// nextBudget leaves as much again as the run has spent. That is known only at its end, since the jobs under way finish first.
func nextBudget(run *store.Run) int64 {
	return 2 * max(run.Manifest.TokenBudget, run.Stats.Spent, run.Stats.Usage.Total())
}

// Anew is the command that takes the place of a resume, for a workflow's run that cannot have one. It is empty for any other.
func Anew(run *store.Run) string {
	final := run.Pruned || run.Status == api.Cancelled
	lacksFiles := run.Failure != nil && strings.Contains(run.Failure.Message, ": "+jobs.AdviseNewRun)
	if !final && !lacksFiles {
		return ""
	}
	m := run.Manifest
	if isOverBudget(run) {
		m.TokenBudget = nextBudget(run)
	}
	command := reusing(&m)
	if lacksFiles || run.Pruned && m.FollowUp != nil { // what it would build on has gone
		command = Afresh(&m)
	}
	return withKeys(run, command)
}

// withKeys adds the leave to send the keys that the run was given, without which its hand-off would be refused.
func withKeys(run *store.Run, command string) string {
	if run.Handover == nil || !run.Manifest.Handed || len(run.Handover.Keys) <= len(run.Manifest.Secrets) {
		return command
	}
	return strings.Replace(command, " --hand-off", " --hand-off --send-key", 1)
}
