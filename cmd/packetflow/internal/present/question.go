package present

import (
	"cmp"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// IsEdit reports whether a question is about one edit, and not a command.
func IsEdit(question api.Question) bool {
	return question.Action == "write" && !strings.HasPrefix(question.Detail, jobs.CommandMark)
}

// Wants says what a question asks for, as in "to run a command".
func Wants(question api.Question) string {
	if IsEdit(question) {
		return "to change a file"
	}
	return cmp.Or(map[string]string{
		"shell":      "to run a command",
		"write":      "to run a command that may change files",
		"network":    "to use the network",
		"unconfined": "to run a command with no sandbox",
	}[question.Action], "for "+Line(question.Action))
}

// Request shows all of what a job asks for, since the user must judge it.
func Request(asker string, question api.Question) string {
	return Line(asker) + " asks " + Wants(question) + ":\n" + Indent(Visible(question.Detail), "    ")
}
