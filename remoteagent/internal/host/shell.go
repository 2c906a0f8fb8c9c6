package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/gpu"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/visit"
)

var _ jobs.Sheller = (*Host)(nil)

// enterTime is how long a shell waits for a job that is being set up, or is saving its work.
const enterTime = 5 * time.Second

// Shell implements jobs.Sheller. In a running job the shell is one more of its commands,
// so it ends with the job, before the work is committed and the GPUs are given back.
func (h *Host) Shell(
	ctx context.Context, req jobs.Shell, input <-chan jobs.ShellInput, output func(jobs.ShellOutput) error,
) (exit jobs.ShellExit, _ error) {
	user := visit.User{Input: input, Output: output}
	forwarded := false
	forward := func(owner jobs.Host) (err error) {
		sheller, ok := owner.(jobs.Sheller)
		if !ok {
			return errors.ErrUnsupported
		}
		forwarded = true
		exit, err = sheller.Shell(ctx, req, input, output)
		// reach would repeat a call that fails as unreachable, and a shell must not open twice.
		if code := jobs.CodeOf(err); code == jobs.CodeInvalid || code == jobs.CodeUnreachable {
			err = jobs.Errorf(jobs.CodeFailed,
				"%s runs under the agent of another packetflow, so try again once it has ended: %v", req.Job, err)
		}
		return err
	}
	for limit := time.Now().Add(enterTime); time.Now().Before(limit) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		found, err := h.reach(ctx, req.Job, nil, forward)
		switch j := found.job; {
		case forwarded || unlessLost(err) != nil:
			return exit, err
		case j == nil || found.journal.Finished():
			return h.revisit(ctx, req, user)
		case j.entered.Load() && !j.commands.hasEnded():
			return j.visit(ctx, req, user, []string{"The job is running, and this shell ends when the job does."})
		}
	}
	return exit, jobs.Errorf(jobs.CodeFailed,
		"%s is being set up, or is saving its work: try again in a moment, or follow it with `packetflow jobs logs %[1]s --follow`",
		req.Job)
}

// revisit opens a shell for a job that has ended, in a stand-in for it that runs nothing else.
func (h *Host) revisit(ctx context.Context, req jobs.Shell, user visit.User) (none jobs.ShellExit, _ error) {
	claim := journal.Claim{Mark: rand.Text(), Temp: newTempName()}
	j := &job{host: h, spec: req.Spec, journal: journal.Detached(claim), life: ctx, cancel: func(error) {}}
	j.spec.ID = req.Job
	j.spec.Workspace.Root = expandHome(j.spec.Workspace.Root)
	if err := journal.CheckID(j.spec.Run); err != nil {
		return none, err
	}
	place, done, err := h.Revisit(j.spec, req.Dir)
	if err != nil {
		return none, err
	}
	defer done()
	defer removeTemp(claim.Temp)
	if err := j.prepareEnv(ctx); err != nil {
		return none, err
	}
	notes := []string{"The job has ended, so its processes and temp files are gone."}
	if req.Node != "" && req.Node != h.node() {
		notes = append(notes, "It ran on "+req.Node+", which is not at hand now.")
	}
	defer j.settleOutputs(new(jobs.Result))
	if err := j.prepareOutputs(ctx); err != nil {
		notes = append(notes, fmt.Sprintf("$%s is empty: %v.", jobs.InVar, err))
		j.spec.Inputs = nil
		if err := j.prepareOutputs(ctx); err != nil {
			return none, err
		}
	}
	if j.spec.GPUs > 0 {
		j.limitGPUs = gpu.Hide
		notes = append(notes, "It has given its GPUs back, so this shell sees none.")
	}
	if j.spec.Workspace.Mode == jobs.ModeWorktree {
		notes = append(notes, "Its change is committed already: `workflows diff` and `apply` lack what you edit here.")
	}
	j.enter(place)
	return j.visit(ctx, req, user, append(notes, req.Notes...))
}

// visit runs the user's shell as the job's commands are run. It asks for no
// permission, since the one who would be asked is typing, and it is not journalled.
func (j *job) visit(ctx context.Context, req jobs.Shell, user visit.User, notes []string) (none jobs.ShellExit, _ error) {
	stay, done := j.commands.join(ctx)
	defer done()
	if err := j.makeTemp(); err != nil {
		return none, err
	}
	policy, limits := j.shellPolicy(req.NoSandbox)
	vars := j.commandVars(false)
	vars.Add(policy.Steer(vars.Get, j.TempDir()))
	if req.Terminal != nil {
		vars.Attend(req.Terminal.Name)
	}
	if req.Terminal != nil && policy.Confine { // the user's own history cannot be written
		vars["HISTFILE"] = filepath.Join(j.TempDir(), "shell-history")
	}
	path, err := vars.LookPath(cmp.Or(vars["SHELL"], "sh"), j.place.Dir)
	if err != nil {
		path = "/bin/sh"
	}
	command := process.Command{
		Path: path, Args: []string{filepath.Base(path)}, Env: vars.List(), Dir: j.place.Dir,
		Policy: policy, Limits: j.limits, Mark: j.journal.Claim.Mark, Roll: j.temp.real,
	}
	if req.Command != "" {
		command.Args = append(command.Args, "-c", req.Command)
	}
	place := jobs.ShellPlace{Node: j.host.node(), Dir: j.place.Dir, Notes: append(notes, limits)}
	v := visit.Visit{User: user, Runner: j.host.runner, Command: command, Terminal: req.Terminal, Place: place, Gone: done}
	exit, err := v.Run(stay)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil && stay.Err() != nil && j.commands.hasEnded() {
		err = jobs.Errorf(jobs.CodeFailed,
			"%s has ended, and this shell with it: `packetflow jobs shell %[1]s` opens one in what is left", req.Job)
	}
	return exit, err
}

// shellPolicy confines a shell as it does the job, so that no file which the job
// has planted, such as a git hook, runs outside the sandbox. limits says so to the user.
func (j *job) shellPolicy(noSandbox bool) (policy sandbox.Policy, limits string) {
	switch why := j.host.whyUnconfined(j.vars); {
	case noSandbox:
		limits = "This shell has no sandbox: what you run here, the job's own files included, can change all that you can."
	case why != nil:
		limits = fmt.Sprintf("This shell has no sandbox, since %v.", why)
	default:
		policy = j.policy()
		limits = "This shell is in the job's sandbox"
		network := j.spec.Permissions.Network
		policy.Offline = network != jobs.Allow && network != jobs.Ask
		if !j.place.Writable {
			limits += ", with the folder read-only"
		}
		if policy.Offline {
			limits += ", and offline"
		}
		limits += "; --no-sandbox lifts that."
	}
	policy.Nice = j.nice
	return policy, limits
}
