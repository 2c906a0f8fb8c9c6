package conversation

import (
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
)

const role = "You are a careful software engineer, talking with a user in packetflow's terminal session. " +
	"Your tools work on the computer %q.\n" +
	"Look at the code before you judge or change it, and put independent tool calls in one reply. " +
	"Be brief, write Markdown, and cite code as path:line. Ask when a request is unclear.\n" +
	"%s Do not work around a refusal."

const workflows = "\nA workflow run goes on in the background. The user starts saved ones with /workflows run NAME, " +
	"watches all with /workflows, and brings a run's changes into their checkout with /workflows apply RUN.\n" +
	"If the user wants the outcome of a run that you start, call wait_run and go on from its report. " +
	"Otherwise end your turn: the result then comes with their first message after the run has ended.\n" +
	"What a run wrote is not in your files: diff_run shows it.\n" +
	"To mend a run, change its scriptPath with edit_file, and call Workflow with resumeFromRunId. " +
	"read_file, edit_file and write_file reach an inline script's scriptPath, though it is outside your working folder; " +
	"commands do not. Give any other scriptPath as a file of the project."

// equip gives a turn's job its role and the controller's tools. scripts is the folder of inline scripts.
func equip(spec *jobs.Spec, m *manifest.Manifest, scripts string) {
	computer := m.Place.Computer.Name
	system := fmt.Sprintf(role, computer, approvals(m.Settings.Permissions(computer, true)))
	if m.Model.Driver == jobs.DriverACP {
		spec.Instructions = system // the protocol has no system prompt, and lends no tools
		return
	}
	spec.System = system + workflows
	spec.AskedTools = workflowtool.Kit{}.Tools()
	spec.AskedDir = scripts
}

// approvals says what the user is asked about, so that the model avoids nothing that is free.
func approvals(p jobs.Permissions) string {
	edits := map[jobs.Permission]string{
		jobs.Allow: "Edits need no approval.",
		jobs.Ask:   "The user is asked to allow each edit.",
		jobs.Deny:  "The user's policy allows no edits.",
	}[p.Write]
	switch {
	case p.Shell == jobs.Deny:
		return edits + " You cannot run commands."
	case p.Shell == jobs.Ask:
		return edits + " The user is asked about every command, so read with the reading tools."
	case p.Write == jobs.Allow:
		return "Neither edits nor commands need approval."
	}
	return edits + " The same goes for a command that changes the project's files." // the agent knows about the others
}
