package host

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/codingagent"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// permitAgent returns the policy that a coding agent runs under.
func (j *job) permitAgent(ctx context.Context, agent task.Agent) (sandbox.Policy, error) {
	if !j.Confined() {
		return sandbox.Policy{}, j.permitUnconfined(ctx)
	}
	grants := append([]string{j.TempDir(), j.outputs.Out}, agent.State...)
	guarded := slices.Concat(j.place.Roots, []string{j.spec.Workspace.Root, j.host.stateDir})
	policy, _ := j.sandboxed(grants, guarded)
	if agent.Writes {
		policy.Writable = append(policy.Writable, j.policy().Writable...)
		policy.Private = j.policy().Private
	}
	return policy, nil
}

// checkAgent asks a coding agent about its login, with the variables that a job would give it.
func (h *Host) checkAgent(ctx context.Context, m jobs.ModelCheck, vars environ.Vars, hide []string) error {
	return codingagent.Check(ctx, m, vars.Get, func(ctx context.Context, c task.Command) (task.Exit, error) {
		return h.runner.Run(ctx, process.Command{
			Path: c.Args[0], Args: c.Args, Env: vars.Without(hide).List(), Dir: "/", Mark: rand.Text(),
			Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		})
	})
}
