package main

// Helpers that write workflows and scripts, and run them.

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// workflow saves a workflow in the project. step has the fields of its first step, which has its name too.
func workflow(w *world.World, name, step string) { saveWorkflow(w, w.Repo, name, step) }

// workflowThere is workflow, in the project of gpu-box alone.
func workflowThere(w *world.World, name, step string) { saveWorkflow(w, w.Root, name, step) }

func saveWorkflow(w *world.World, project, name, step string) {
	const start = "schema_version = 1\n[[phases]]\nname = \"main\""
	w.Write(filepath.Join(project, ".packetcode", "workflows", name+".toml"), start+then(name)+step+"\n")
}

// then begins another step of the same phase.
func then(name string) string { return fmt.Sprintf("\n[[phases.steps]]\nname = %q\n", name) }

// shell is the fields of a step that runs a command.
func shell(command string) string { return "provider = \"shell\"\nprompt = '''\n" + command + "\n'''" }

// writing is the field that lets a step change files.
const writing = "allow_write = true\n"

// forever is a step that says so, and runs until it is stopped.
var forever = shell(`echo "still $((6 * 7))"; sh -c 'sleep 600' gatekeeper`)

// items is the fields of an independent step with the values 1 to n.
func items(n int) string {
	var values []string
	for i := range n {
		values = append(values, fmt.Sprintf(`"%d"`, i+1))
	}
	return "mode = \"parallel\"\nindependent = true\nfan_out = [" + strings.Join(values, ", ") + "]\n"
}

// judgedBy is the tables that give the step before them a verifier.
func judgedBy(provider, name, prompt string, retries int) string {
	return fmt.Sprintf("\n[phases.steps.verify]\nprovider = %q\nmodel = %q\npass_contract = \"packetcode-workflow-verdict-v1\"\n"+
		"prompt = '''\n%s\n'''\n[phases.steps.retry]\nmax = %d\n", provider, name, prompt, retries)
}

// scriptText is a script whose body begins on line 2. Its sh runs a command.
func scriptText(name, body string) string {
	const sh = "const sh = (command, more) => agent(command, { model: 'shell/sh', ...more });"
	return fmt.Sprintf("export const meta = { name: %q, description: 'A test' }; %s\n%s\n", name, sh, body)
}

// saveScript saves a script in the project.
func saveScript(w *world.World, name, body string) {
	w.Write(".zcode/workflows/"+name+".workflow.js", scriptText(name, body))
}

// runScript saves a script, and runs it to its end.
func runScript(w *world.World, name, body string, flags ...string) api.Run {
	saveScript(w, name, body)
	return world.JSON[api.Run](w, append([]string{"workflows", "run", name}, flags...)...)
}

// onBox is the command that runs a workflow on gpu-box.
func onBox(args ...string) []string {
	return append([]string{"workflows", "run", "--computer", world.Computer}, args...)
}

// pipeTo runs packetflow to its end with this input. Without arguments that is a session.
func pipeTo(w *world.World, input string, args ...string) world.Result {
	var stdout, stderr strings.Builder
	cmd := w.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		stderr.WriteString(err.Error())
	}
	return world.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// mayLeaveEffects is the setting that lets any job write the file that effects makes.
const mayLeaveEffects = "[policy]\nwritable = [\"~/effects\"]\n"

// effects makes the file that jobs on gpu-box may append to, and returns its path.
func effects(w *world.World) string {
	path := filepath.Join(w.Box.Home, "effects", "log")
	w.Write(path, "")
	return path
}
