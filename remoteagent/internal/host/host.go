// Package host is the agent's daemon: the jobs.Host that claims jobs, runs
// them, and answers from their journals.
package host

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/keyed"
	"github.com/packetflow/packetflow/remoteagent/internal/gpu"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
	"github.com/packetflow/packetflow/transport/daemon"
)

// Host is one daemon's jobs. Create it only while holding the daemon's address.
type Host struct {
	*workspace.Manager

	stateDir string
	store    journal.Store
	// self is this daemon as its claims name it.
	self   journal.Claim
	runner process.Runner
	env    *environment
	gpus   *gpu.Table
	// widenGPUs, if set, adds the devices of an allocation's other nodes to a report.
	widenGPUs func(ctx context.Context, env jobs.Env, own *jobs.GPUs) *jobs.GPUs
	// probe says why there is no sandbox, or nil.
	probe func() error
	// hasPrivateTemp says whether commands can get a /tmp of their own.
	hasPrivateTemp func() bool

	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	ids  keyed.Mutex

	mu sync.Mutex
	// live has the running jobs, and those whose result is only in memory.
	live    map[string]*job
	running int
	// ended has the jobs whose result this daemon has saved, until their release.
	ended map[string]bool
	// rested fires when the last job has been over for a moment.
	rested *time.Timer
}

// Address is where the daemon of a build listens.
func Address(stateDir, build string) daemon.Address {
	return daemon.Address{Dir: stateDir, Name: "agent-" + build}
}

// New starts a host. runner's program must be this build.
func New(stateDir, build string, runner process.Runner) (*Host, error) {
	hostname, _ := os.Hostname()
	h := &Host{
		stateDir: stateDir,
		store:    journal.In(stateDir),
		self:     journal.Claim{Host: hostname, Build: build, PID: os.Getpid(), Birth: process.Birth(os.Getpid())},
		runner:   runner,
		env:      newEnvironment(),
		live:     map[string]*job{},
		ended:    map[string]bool{},
		rested:   time.NewTimer(restTime),
	}
	if _, err := h.store.ID(); err != nil {
		return nil, err
	}
	_ = os.Mkdir(h.linkStock(), 0o700) // only speed depends on it
	h.life, h.end = context.WithCancelCause(context.Background())
	h.Manager = workspace.New(stateDir, h.env.forGit)
	h.gpus = h.newGPUTable()
	h.GuardWith(runner.Self)
	h.probe = sync.OnceValue(h.probeSandbox)
	h.hasPrivateTemp = sync.OnceValue(h.probePrivateTemp)
	h.work.Go(func() { h.env.capture(h.life, runner) })
	h.work.Go(func() { _ = h.probe() })
	h.work.Go(func() { h.hasPrivateTemp() })
	h.work.Go(h.keepHouse)
	return h, nil
}

// Close ends every running job as lost, and waits for it. No call may be in progress.
func (h *Host) Close() {
	h.end(jobs.Errorf(jobs.CodeLost, "the agent on %s was stopped while the job ran", h.self.Host))
	h.work.Wait()
	_ = os.RemoveAll(h.linkStock())
}

// Busy reports whether a job is running.
func (h *Host) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.running > 0
}

// Hello implements jobs.Runner.
func (h *Host) Hello(context.Context) (jobs.Hello, error) {
	store, err := h.store.ID()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	return jobs.Hello{Store: store, Build: h.self.Build, Platform: platform, Hostname: h.self.Host, PID: h.self.PID}, err
}

func (h *Host) liveJob(id string) *job {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.live[id]
}

func (h *Host) hasEnded(id string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ended[id]
}

func (h *Host) forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.live, id)
	delete(h.ended, id)
}
