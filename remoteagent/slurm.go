package remoteagent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/remoteagent/internal/nodes"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/transport/daemon"
)

// bootTime is how long a running allocation may take to start its daemon.
const bootTime = 30 * time.Second

// allocationName stands in a daemon's address for the build: two allocations
// may share a node, and a newer build must find the one that is running.
func allocationName() string { return "slurm-" + os.Getenv("SLURM_JOB_ID") }

// slurmServe is an allocation's batch script, so its exit releases the allocation.
func slurmServe(self []string, stateDir, build, idle, srun string) error {
	idleTime, err := time.ParseDuration(idle)
	if err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	dir, err := absolute(stateDir)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := slices.Concat([]string{program}, self[1:], []string{"slurm-node", "--state-dir", dir, "--srun", srun, "--marker"})
	return serveAs(self, dir, allocationName(), idleTime, func(agent *host.Host) front {
		return allocated{Group: nodes.Lead(agent, nodes.FromSlurm(srun, worker)), build: build}
	})
}

// slurmNode runs as a step on each of an allocation's other nodes. When it has lost
// the first, it becomes another program, which ends its jobs as an exit would.
func slurmNode(self []string, stateDir, srun, marker string) error {
	err := nodes.Work(stdio{os.Stdin, os.Stdout}, marker, func() (*host.Host, error) {
		return host.New(stateDir, allocationName(), process.Runner{Self: self, Idle: new(process.Pool)})
	})
	if !errors.Is(err, nodes.ErrLeaderLost) {
		return err
	}
	return syscall.Exec(self[0], slices.Concat(self, []string{"slurm-orphan", "--srun", srun}), os.Environ())
}

// allocated is the daemon in an allocation.
type allocated struct {
	*nodes.Group
	build string
}

func (a allocated) Hello(ctx context.Context) (jobs.Hello, error) {
	hello, err := a.Host.Hello(ctx)
	hello.Build = a.build
	return hello, err
}

// Follow holds back a result that may be Slurm's doing until this daemon would
// have been ended too, which leaves it for the stand-in to report.
func (a allocated) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	return a.Group.Follow(ctx, req, func(events []jobs.Event) error {
		if slices.ContainsFunc(events, terminated) {
			time.Sleep(time.Second)
		}
		return yield(events)
	})
}

// terminated reports a job that was lost, or failed by SIGTERM. Slurm sends
// that to all of an allocation's processes, and a command may die before the
// daemon hears.
func terminated(event jobs.Event) bool {
	result := event.Result
	switch {
	case result == nil:
		return false
	case result.Status != jobs.Failed || len(result.Commands) == 0:
		return result.Status == jobs.Lost
	}
	last := result.Commands[len(result.Commands)-1]
	return last.Signal == "SIGTERM" || last.Exit == 128+15
}

// slurmBridge runs as a step of the allocation. It starts no daemon, which
// would end with the step.
func slurmBridge(stateDir, marker string) error {
	address, err := addressOf(stateDir, allocationName())
	if err != nil {
		return err
	}
	for limit := time.Now().Add(bootTime); ; time.Sleep(20 * time.Millisecond) {
		conn, err := daemon.Dial(context.Background(), address)
		if err == nil {
			return splice(conn, marker)
		}
		if !errors.Is(err, daemon.ErrNotRunning) || time.Now().After(limit) {
			return err
		}
	}
}
