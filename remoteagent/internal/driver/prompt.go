// Package driver holds what the model loop and the coding-agent drivers share:
// the system prompt, the journal's drafts, the toolbox and results with a schema.
package driver

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

// Unattended tells a model that it works in a workflow.
const Unattended = `You are doing one task in an automated workflow.
Nobody can answer questions, so make reasonable assumptions and state them.`

const role = `You are a careful software engineer. Look at the code before you judge or change it, ` +
	`and put independent tool calls in one reply.
Be brief, and cite code as path:line. Say plainly what you could not do or check, and why.
` + Unattended

// ending is told to every workflow's job that answers in text, whatever its role.
const ending = "A reply with no tool call ends the job, and only that reply is passed on. " +
	"So do not stop to announce a plan: do the work, and then give a complete answer."

// asideMark begins each message that a driver writes itself.
const asideMark = "[packetflow]"

// Aside is a message to the model that comes from its driver, and not from the user.
func Aside(text string) jobs.Message {
	return jobs.Message{Role: jobs.RoleUser, Text: asideMark + " " + text, Aside: true}
}

// System is the whole system prompt of a job.
func System(t task.Task) string {
	return cmp.Or(t.Spec().System, role) + "\n\n" + Briefing(t)
}

// Briefing is the part of the system prompt that follows the role: where the
// job works, its limits, the project's guides, and its instructions.
func Briefing(t task.Task) string {
	spec, place := t.Spec(), t.Place()
	var b strings.Builder
	fmt.Fprintf(&b, "Your working folder is %s, on %s.", place.Dir, runtime.GOOS)
	if len(place.Roots) > 1 {
		fmt.Fprintf(&b, " You may also read %s.", strings.Join(place.Roots[1:], ", "))
	}
	switch {
	case !place.Writable:
		b.WriteString(" You cannot change any file there. If the task is to change one, say that " + tools.ReadOnly + ".")
	case spec.Workspace.Mode == jobs.ModeCheckout:
		b.WriteString(" It is the user's own checkout: change only what they ask for.")
		b.WriteString(commandApprovals(t))
	default:
		b.WriteString(" You may change files there. Check your work. The files are saved as you leave them, " +
			"so you need not commit, and must leave nothing in a git stash.")
	}
	if spec.Workspace.Mode == jobs.ModeSharedWrite {
		b.WriteString(" Other agents work there too, so leave their changes alone: no git stash, reset or clean.")
	}
	b.WriteString(aboutOutputs(spec, place.Outputs))
	b.WriteString("\n" + aboutLimits(spec))
	if spec.Workspace.Mode != jobs.ModeCheckout && len(spec.Schema) == 0 {
		b.WriteString("\n" + ending)
	}
	if spec.Driver != jobs.DriverACP {
		b.WriteString("\nA message that begins with " + asideMark + " is from the program that runs you, and not from the user.")
	}
	b.WriteString("\nA folder may have an AGENTS.md or CLAUDE.md of its own. Follow it for the files below it; the nearest wins.")
	for _, guide := range tools.Guides(place) {
		fmt.Fprintf(&b, "\n\nThe project's %s says:\n\n%s", guide.Path, guide.Text)
	}
	if spec.Instructions != "" {
		b.WriteString("\n\n" + spec.Instructions)
	}
	return b.String()
}

// commandApprovals says which commands a session's user is asked about, where that depends on this computer.
func commandApprovals(t task.Task) string {
	switch p := t.Spec().Permissions; {
	case p.Shell != jobs.Allow || p.Write == jobs.Allow:
		return ""
	case t.Confined():
		return " A command that changes no file there, such as git log, git diff or most test runs, needs no approval: run those freely."
	}
	return " This computer has no sandbox, so every command counts as an edit: read with the reading tools."
}
