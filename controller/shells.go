package controller

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// shells serves the call that opens a shell in a job's folder. Nothing of a shell is stored.
type shells runs

func (s shells) open(ctx context.Context, peer *rpc.Peer, req api.Shell, send func(jobs.ShellOutput) error) (exit jobs.ShellExit, _ error) {
	user := userOf(peer)
	job, err := s.catalog.JobOrTop(ctx, user, req.Job)
	if err != nil {
		return exit, err
	}
	if job.ID == job.Run {
		return exit, jobs.Errorf(jobs.CodeInvalid, "%s is not a single job: `packetflow jobs list --run %[1]s` lists its jobs", job.ID)
	}
	rec, err := s.group.Record(job.Run)
	if err != nil {
		return exit, err
	}
	req.Job = job.ID
	computer := rec.Manifest.Place.Computer
	link := s.planner.Sites.Pool.Link(computer)
	defer link.Hold()()
	if err := link.Connect(ctx, user.Login()); err != nil {
		return exit, err
	}
	slow := time.AfterFunc(3*time.Second, func() { user.Notice("waiting for " + computer.Name + " to open the shell") })
	defer slow.Stop()
	output := func(item jobs.ShellOutput) error {
		slow.Stop()
		return send(item)
	}

	input := withPulse(ctx, peer.Input())
	if rec.Handover != nil && !rec.Handover.Sending {
		// The deputy has the job's variables, and on Slurm its allocation.
		exit, err = s.catalog.Deputies.To(computer).Shell(ctx, req, input, output)
		return exit, explainCut(err, computer, job)
	}
	shell, _, err := s.catalog.Shell(req, user.Env)
	if err != nil {
		return exit, err
	}
	exit, err = link.Sheller().Shell(ctx, shell, input, output)
	return exit, explainCut(err, computer, job)
}

func explainCut(err error, computer placement.Computer, job api.Job) error {
	if jobs.CodeOf(err) != jobs.CodeUnreachable {
		return err
	}
	return jobs.Errorf(jobs.CodeUnreachable,
		"the link to %s was cut, which ends the shell and all that it started, but not the job: `packetflow jobs shell %s` opens another",
		computer.Name, job.ID)
}

// withPulse passes input on, and adds what tells the computer that this machine is still there.
func withPulse(ctx context.Context, input <-chan jobs.ShellInput) <-chan jobs.ShellInput {
	pulsed := make(chan jobs.ShellInput)
	go func() {
		for {
			var item jobs.ShellInput
			select {
			case item = <-input:
			case <-time.After(jobs.ShellPulse):
			case <-ctx.Done():
				return
			}
			select {
			case pulsed <- item:
			case <-ctx.Done():
				return
			}
		}
	}()
	return pulsed
}
