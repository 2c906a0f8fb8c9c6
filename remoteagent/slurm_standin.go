package remoteagent

import (
	"context"
	"fmt"
	"os"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/deputies"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/transport/wire"
)

// slurmStandIn serves one client on the login host, for as long as it stays.
func slurmStandIn(self []string, stateDir, build, marker string) error {
	address, err := addressOf(stateDir, build)
	if err != nil {
		return err
	}
	agent, err := host.New(address.Dir, build, process.Runner{Self: self})
	if err != nil {
		return err
	}
	defer agent.Close()
	if _, err := fmt.Println(marker); err != nil {
		return err
	}
	manager := deputies.Manager{State: address.Dir, Build: build, Self: self}
	go manager.Wake(context.Background())
	served := standIn{Host: agent, Deputies: manager, store: journal.In(address.Dir)}
	return wire.Serve(context.Background(), stdio{os.Stdin, os.Stdout}, served)
}

// standIn answers from the journals of allocations that have ended.
type standIn struct {
	*host.Host
	jobs.Deputies
	store journal.Store
}

// Follow never starts a job: one that has yet to start is CodeNotFound.
func (s standIn) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	if s.WouldStart(req) {
		return jobs.Errorf(jobs.CodeNotFound, "job %s needs an allocation", req.Job)
	}
	req.Spec = nil
	err := s.Host.Follow(ctx, req, func(events []jobs.Event) error {
		for _, event := range events {
			if terminated(event) {
				event.Result.Status, event.Result.Error = jobs.Lost, errAllocationEnded
			}
		}
		return yield(events)
	})
	if store, _ := s.store.ID(); jobs.CodeOf(err) == jobs.CodeLost && store == req.Store {
		return errAllocationEnded
	}
	return err
}

var errAllocationEnded = jobs.Errorf(jobs.CodeLost,
	"the Slurm allocation ended while the job ran, as by a time limit, preemption or a failed node: resume the run to take a new one")

// Shell refuses, since no work belongs on a login host.
func (s standIn) Shell(
	_ context.Context, shell jobs.Shell, _ <-chan jobs.ShellInput, _ func(jobs.ShellOutput) error,
) (jobs.ShellExit, error) {
	_, done, err := s.Revisit(shell.Spec, shell.Dir)
	if err != nil {
		return jobs.ShellExit{}, err
	}
	done()
	return jobs.ShellExit{}, jobs.Errorf(jobs.CodeFailed,
		"the Slurm allocation of %s is over, and no shell opens on the login host. Try again while any run there has an allocation, "+
			"or take one yourself with `srun --pty sh`: the job's files are in %s", shell.Job, shell.Dir)
}
