package remoteagent

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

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
