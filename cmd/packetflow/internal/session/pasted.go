package session

import (
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
)

// slashed makes a slash command of a line that is a whole command of the shell's, as one from the manual
// or from the agent's answer is. Any other line, such as a sentence about packetflow, stays as it is.
func slashed(app cli.App, line string) string {
	advised := "`" + strings.TrimSpace(line) + "`"
	command := app.Worded(advised)
	if !strings.HasPrefix(command, "`/") || !strings.HasPrefix(advised, "`packetflow ") || strings.Contains(line, "\n") {
		return line
	}
	command = command[1 : len(command)-1]
	words, err := split(command[1:])
	if err != nil || app.Parses(words) != nil {
		return line
	}
	return command
}
