package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/gpu"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// gpuReportVariable describes the devices and who has them. The drivers are slow
// to ask, so it is set only for a command that names it, as that of survey does.
const gpuReportVariable = "PACKETFLOW_GPU_REPORT"

// newGPUTable opens the leases of this machine. They lie in the home folder, so that
// agents with different state folders share them, and under the machine's name,
// since other machines may share that home.
func (h *Host) newGPUTable() *gpu.Table {
	dir := h.stateDir
	if home, err := os.UserHomeDir(); err == nil && unix.Access(home, unix.W_OK) == nil {
		dir = filepath.Join(home, ".packetflow")
	}
	machine, _, _ := strings.Cut(h.node(), ".") // Slurm names a node without its domain
	sweep := func(dead gpu.Traces) {
		process.Sweep(dead.Mark)
		removeTemp(dead.Temp)
	}
	return &gpu.Table{Dir: filepath.Join(dir, "gpus", machine), Sweep: sweep}
}

// findGPUs gives the devices that jobs with this environment may have. The
// configuration overrides the login's variables, but only narrows what Slurm gave.
// own is a job's final variables, which can only narrow that in turn; it may be nil.
func (h *Host) findGPUs(ctx context.Context, env jobs.Env, own environ.Vars) (gpu.Machine, gpu.Set, error) {
	slurm := environ.Parse(os.Environ())
	allocation := slurm["SLURM_JOB_ID"]
	if allocation == "" || len(env.Base) > 0 {
		slurm, allocation = nil, ""
	}
	granted := gpu.Limits(slurm)
	vars, err := h.env.resolve(ctx, jobs.Env{Base: env.Base, Hide: env.Hide, Set: slices.Concat(granted, env.Set)})
	if err != nil {
		return gpu.Machine{}, gpu.Set{}, err
	}
	vars = vars.Without(env.Hide)
	machine := gpu.Machine{Root: "/", Query: func(ctx context.Context, program string, args ...string) (string, error) {
		return query(ctx, vars, program, args...)
	}}
	if allocation != "" {
		vars["SLURM_JOB_ID"] = allocation
		if gpu.Limits(vars) == nil { // the node's devices are those of other allocations
			const none = "Slurm gave the allocation none: ask for some in the computer's --slurm, as with --gres=gpu:1"
			return machine, gpu.Set{Source: none}, nil
		}
	}
	hardware := machine.Probe(ctx)
	set := hardware.Visible(vars)
	if granted != nil {
		set = set.Within(hardware.Visible(slurm), "Slurm's")
	}
	if own != nil {
		set = set.Within(hardware.Visible(own), "the job's")
	}
	return machine, set, context.Cause(ctx)
}

// GPUs reports on the devices that jobs with this environment may have, on any node of an allocation.
func (h *Host) GPUs(ctx context.Context, env jobs.Env) (*jobs.GPUs, error) {
	own, err := h.OwnGPUs(ctx, env)
	if err != nil || h.widenGPUs == nil {
		return own, err
	}
	return h.widenGPUs(ctx, env, own), context.Cause(ctx)
}

// OwnGPUs reports on those of this machine.
func (h *Host) OwnGPUs(ctx context.Context, env jobs.Env) (*jobs.GPUs, error) {
	machine, set, err := h.findGPUs(ctx, env, nil)
	if err != nil {
		return nil, err
	}
	if len(set.Devices) > 0 {
		machine.Measure(ctx, set)
	}
	report, err := h.gpus.Report(ctx, set)
	return &report, err
}

// takeGPUs waits for the job's devices, if it needs any, and hides all others from it.
// release may be called more than once.
func (j *job) takeGPUs(ctx context.Context) (release func(), _ error) {
	if j.spec.GPUs <= 0 {
		return func() {}, j.reportGPUs(ctx)
	}
	waiting, done := j.withdrawable(ctx)
	defer done()
	own := j.vars.Without(nil)
	own.Add(j.spec.Env.Given)
	machine, set, err := j.host.findGPUs(waiting, j.spec.Env, own)
	if err != nil {
		return nil, err
	}
	lease, err := j.host.gpus.Acquire(waiting, gpu.Request{
		GPUClaim: jobs.GPUClaim{Job: j.spec.ID, Run: j.spec.Run, Label: j.spec.Label, Count: j.spec.GPUs},
		Traces:   gpu.Traces{Mark: j.journal.Claim.Mark, Temp: j.journal.Claim.Temp},
		Set:      set, Measure: machine.Measure,
		Waits: func(what string) { j.Emit(jobs.Event{Kind: jobs.EventWaiting, Text: what}) },
	})
	if err != nil {
		return nil, err
	}
	j.gpus = lease.IDs()
	j.limitGPUs = func(vars environ.Vars) { set.Confine(vars, j.gpus) }
	j.Emit(jobs.Event{Kind: jobs.EventWaiting, Seat: j.seat()})
	if err := j.reportGPUs(ctx); err != nil {
		lease.Release()
		return nil, err
	}
	return sync.OnceFunc(lease.Release), nil
}

// withdrawable returns a context that an answer to jobs.SeatQuestion ends, until done.
func (j *job) withdrawable(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	reply := make(chan jobs.Answer, 1)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open[jobs.SeatQuestion] = reply
	go func() {
		if answer := <-reply; answer.Error != nil {
			cancel(answer.Error)
		}
	}()
	return ctx, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.open, jobs.SeatQuestion)
		close(reply)
		cancel(nil)
	}
}

// gpuNews tells a model of the job's devices.
func (j *job) gpuNews() []string {
	if j.gpus == nil {
		return nil
	}
	return []string{fmt.Sprintf("This job has %d of the computer's GPUs to itself, and its programs see those as the only ones. "+
		"Other jobs use the rest, so do not change CUDA_VISIBLE_DEVICES or the like.", len(j.gpus))}
}

// ListsGPUs reports whether a job gets gpuReportVariable.
func ListsGPUs(spec jobs.Spec) bool {
	return spec.Driver == jobs.DriverShell && strings.Contains(spec.Prompt, gpuReportVariable)
}

// reportGPUs sets gpuReportVariable, with a line for each device and one for the queue.
func (j *job) reportGPUs(ctx context.Context) error {
	if !ListsGPUs(j.spec) {
		return nil
	}
	report, err := j.host.GPUs(ctx, j.spec.Env)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, device := range report.Devices {
		fmt.Fprintf(&text, "%s: %s\n", strings.TrimSpace(device.Node+" "+device.ID), device.Describe())
	}
	if len(report.Waiting) > 0 {
		fmt.Fprintf(&text, "jobs waiting: %d\n", len(report.Waiting))
	}
	j.vars[gpuReportVariable] = text.String()
	return nil
}
