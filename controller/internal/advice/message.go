package advice

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// ForComputer completes the advice in a message whose author did not know the computer's name, as its agent does not.
func ForComputer(computer, message string) string {
	for _, command := range []string{"packetflow doctor", "packetflow workflows prune"} {
		if computer != placement.LocalName && strings.Contains(message, command) {
			message = strings.ReplaceAll(message, "`"+command+"`", "`"+command+" --computer "+shellquote.Typed(computer)+"`")
		}
	}
	if strings.Contains(message, jobs.ComputerTable) {
		message = strings.ReplaceAll(message, jobs.ComputerTable, Table(computer))
	}
	return message
}

// BudgetToCome is the flag in the advice of a run that has spent its budget. ForRun gives it a
// number, which is known only at the run's end, since the jobs under way finish first.
const BudgetToCome = "--budget TOKENS"

// ForRun makes the advice in the error of a run, or of a part of it, fit the run as it is now.
// An error may quote a command or a model, so only advice that names this run is changed.
func ForRun(run *store.Run, message string) string {
	message = ForComputer(run.Computer, message)
	if !strings.Contains(message, run.ID) {
		return message
	}
	if run.Pruned {
		return withoutWaysOn(run.ID, message)
	}
	resume := "packetflow workflows resume " + run.ID + " "
	return strings.ReplaceAll(message, resume+BudgetToCome, resume+"--budget "+strconv.FormatInt(nextBudget(run), 10))
}

// withoutWaysOn drops each suggestion that needs a run's files. Whatever its words, one is either the last
// clause of a line, with the command in backticks, or a line that ends in a colon, with the command below it.
func withoutWaysOn(run, message string) string {
	command := `packetflow\sworkflows (resume|apply) ` + regexp.QuoteMeta(run) + `\b.*`
	inSentence := `(:|;|, or) [^:;,\n]*` + "`" + command
	onItsOwnLine := `\s*[^.\n]*:\n +` + command
	return regexp.MustCompile(inSentence+"|"+onItsOwnLine).ReplaceAllString(message, "")
}

// nextBudget leaves as much again as the run has spent.
func nextBudget(run *store.Run) int64 {
	return 2 * max(run.Manifest.TokenBudget, run.Stats.Spent, run.Stats.Usage.Total())
}
