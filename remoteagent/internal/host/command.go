package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// enter sets the folder that the job works in, with the variables and the sandbox that follow from it.
func (j *job) enter(place task.Place) {
	home, _ := os.UserHomeDir()
	place.State = []string{j.host.stateDir, filepath.Join(home, ".packetflow"), os.Getenv("PACKETFLOW_HOME"), j.vars["PACKETFLOW_HOME"]}
	if j.spec.Workspace.Mode == jobs.ModeCheckout && j.spec.Run != "" {
		place.Memory = filepath.Join(j.host.stateDir, "seen", j.spec.Run+".json")
	}
	place.Outputs = j.outputs
	j.place = place
	j.vars.Add(place.Env)
	j.vars["PWD"] = place.Dir
	j.policy = sync.OnceValue(func() sandbox.Policy { return j.confinement(place.Writable) })
	j.readOnlyPolicy = sync.OnceValue(func() sandbox.Policy { return j.confinement(false) })
}

func (j *job) Run(ctx context.Context, command task.Command) (task.Exit, error) {
	notRun := task.Exit{Code: -1}
	if len(command.Args) == 0 {
		return notRun, jobs.Errorf(jobs.CodeInvalid, "the command is empty")
	}
	ctx, done := j.commands.join(ctx)
	defer done()
	vars := j.commandVars(command.Agent != nil)
	path, err := vars.LookPath(command.Args[0], j.place.Dir)
	if err != nil {
		return notRun, err
	}
	if err := j.makeTemp(); err != nil {
		return notRun, err
	}
	var policy sandbox.Policy
	if command.Agent != nil {
		vars.Add(command.Agent.Env)
		policy, err = j.permitAgent(ctx, *command.Agent)
	} else {
		policy, err = j.permitCommand(ctx, command)
	}
	if err != nil {
		return notRun, err
	}
	if command.Permitted != nil {
		command.Permitted()
	}
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	policy.Nice = j.nice
	vars.Add(policy.Steer(vars.Get, j.TempDir()))
	run := process.Command{
		Path: path, Args: command.Args, Env: vars.List(), Dir: j.place.Dir,
		Policy: policy, Limits: j.limits, Mark: j.journal.Claim.Mark, Roll: j.temp.real,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	}
	explain := watchRefusals(&run, j.spec.Env.ComputerTable)
	flush := func() {}
	// A coding agent's stdout is a protocol, so its events are masked one by one instead.
	if command.Agent == nil {
		flush = j.secrets.streams(&run)
	}
	exit, err := j.host.runner.Run(ctx, run)
	flush()
	if err == nil && exit.Code != 0 {
		explain()
	}
	return exit, err
}

// permitCommand applies every permission that a command needs, and returns the
// policy to run it under.
func (j *job) permitCommand(ctx context.Context, command task.Command) (policy sandbox.Policy, err error) {
	allowed := j.spec.Permissions
	detail := cmp.Or(command.Detail, strings.Join(command.Args, " "))
	readOnly := command.ReadOnly && j.Confined()
	if err := j.permit(ctx, "shell", allowed.Shell, detail); err != nil {
		return policy, err
	}
	if j.spec.Workspace.Mode.Writes() && !readOnly {
		if err := j.PermitWrite(ctx, jobs.CommandMark+detail); err != nil {
			return policy, err
		}
	}
	if readOnly {
		policy = j.readOnlyPolicy()
	} else if j.Confined() {
		policy = j.policy()
	} else if err := j.permitUnconfined(ctx); err != nil {
		return policy, err
	}
	err = j.network.check(func() error {
		return j.permit(ctx, "network", allowed.Network, "let this job's commands use the network")
	})
	if errors.Is(err, errDenied) {
		policy.Offline = true
		return policy, nil
	}
	return policy, err
}

func (j *job) permitUnconfined(ctx context.Context) error {
	return j.unconfined.check(func() error {
		detail := fmt.Sprintf("run commands with no sandbox, since %v", j.host.whyUnconfined(j.vars))
		return j.permit(ctx, "unconfined", j.spec.Permissions.Unconfined, detail)
	})
}

// confinement works out what the job's commands may write.
func (j *job) confinement(writable bool) sandbox.Policy {
	grants := []string{j.TempDir(), j.outputs.Out}
	if writable && j.place.GitDir != "" {
		grants = append(grants, j.place.GitDir)
	}
	for _, path := range j.spec.Permissions.Writable {
		if path != "" {
			grants = append(grants, expandHome(path))
		}
	}
	guarded := slices.Clone(j.place.State)
	for i, root := range j.place.Roots {
		if i == 0 && writable {
			grants = append(grants, root)
		} else {
			guarded = append(guarded, root)
		}
	}
	// The root is the user's checkout, unless the job is meant to write there.
	if rel, _ := filepath.Rel(j.place.Roots[0], j.spec.Workspace.Root); !writable || !filepath.IsLocal(rel) {
		guarded = append(guarded, j.spec.Workspace.Root)
	}
	policy, split := j.sandboxed(grants, guarded)
	for _, dir := range split {
		j.notice(dir + " holds the project or packetflow's state, so commands can write in its other entries but cannot add one")
	}
	return policy
}

func (j *job) StandIns() map[string]string {
	if !j.Confined() {
		return nil
	}
	return j.policy().StandIns()
}

// sandboxed makes a policy with the job's tool caches and private temp folders.
func (j *job) sandboxed(grants, guarded []string) (policy sandbox.Policy, split []string) {
	confined := sandbox.Job{
		Grants: grants, Guarded: guarded, Dirs: []string{j.place.Dir, j.place.Roots[0]},
		Getenv: j.vars.Get, Installed: j.vars.Has,
	}
	if j.host.hasPrivateTemp() {
		confined.Keep = j.temp.real
	}
	policy, split = confined.Policy()
	if onOneFileSystem(j.host.linkStock(), j.temp.real) {
		policy.Stock = j.host.linkStock()
	}
	return policy, split
}
