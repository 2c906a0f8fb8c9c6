package catalog

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Shell is what a job's computer needs to open a shell there, for a run that this
// controller drives or drove. env stands in for the run's own once that has ended.
func (c *Catalog) Shell(req api.Shell, env config.Env) (shell jobs.Shell, computer placement.Computer, _ error) {
	job, err := c.Job(req.Job)
	if err != nil {
		return shell, computer, err
	}
	job, err = c.Job(c.transcriptOf(job.ID))
	if err != nil {
		return shell, computer, err
	}
	run, err := c.Group.Record(job.Run)
	if err != nil {
		return shell, computer, err
	}
	m := &run.Manifest
	shell = jobs.Shell{Job: job.ID, Command: req.Command, Terminal: req.Terminal, NoSandbox: req.NoSandbox}
	if err := c.recall(job, run, &shell); err != nil {
		return shell, computer, err
	}
	if run.Pruned {
		shell.Notes = append(shell.Notes, "Its run was pruned, which removes the outputs that have been fetched.")
	}
	if m.Settings == nil { // a run of the first release
		m.Settings = config.Defaults("")
	}
	if driven, running := c.Group.Running(job.Run).(*supervisor.Run); running {
		env = driven.Env()
	}
	for _, name := range m.SecretNames() {
		if env.Get(name) == "" {
			shell.Notes = append(shell.Notes, "The secret "+name+" is stored nowhere, and so is not set.")
		}
	}
	shell.Spec.Env = activity.JobEnv(m, env, shell.Spec.Env)
	return shell, m.Place.Computer, nil
}

// recall adds where the job worked and what it was given, or says why it has no folder.
func (c *Catalog) recall(job api.Job, run store.Run, shell *jobs.Shell) error {
	if job.Status == jobs.Queued {
		return jobs.Errorf(jobs.CodeInvalid,
			"%s has not started, so it has no folder yet: `packetflow jobs show %[1]s` says how it stands", job.ID)
	}
	events, err := c.Store.Events(job.ID, 0)
	if err != nil {
		return err
	}
	shell.Dir, shell.Node = job.Worktree, job.Node
	if i := slices.IndexFunc(events, func(e jobs.Event) bool { return e.Kind == jobs.EventStarted }); i >= 0 {
		shell.Dir = events[i].Text
	}
	task, err := c.Store.Task(job.ID)
	switch {
	case err == nil && (shell.Dir != "" || !job.Status.Terminal()):
		shell.Spec = task.Spec
		shell.Spec.Prompt, shell.Spec.History = "", nil
	case shell.Dir != "":
		workspace := jobs.Workspace{Root: run.Manifest.Place.Root, Mode: jobs.ModeWorktree}
		shell.Spec = jobs.Spec{ID: job.ID, Run: job.Run, Workspace: workspace, GPUs: len(job.GPUs)}
		shell.Notes = append(shell.Notes, "Its transcript has expired, and with it the job's own variables and permissions.")
	default:
		return jobs.Errorf(jobs.CodeNotFound,
			"%s has no folder on record, since it never began its work or its transcript has expired: see `packetflow jobs show %[1]s`",
			job.ID)
	}
	return nil
}
