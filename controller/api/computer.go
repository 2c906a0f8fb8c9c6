package api

import (
	"github.com/packetflow/packetflow/jobs"
)

// Prompt is a question from a login: a host key, a passphrase or a code.
type Prompt struct {
	Text string `json:"text"`
	// Secret asks that the answer is not echoed.
	Secret bool `json:"secret,omitempty"`
}

// Computer is a registered computer.
type Computer struct {
	Name      string `json:"name"`
	Host      string `json:"host"`
	User      string `json:"user,omitempty"`
	Port      int    `json:"port,omitempty"`
	Identity  string `json:"identity,omitempty"`
	SSHConfig string `json:"ssh_config,omitempty"`
	// Fingerprint is the pinned host key's.
	Fingerprint string `json:"fingerprint"`
	Root        string `json:"root"`
	StateDir    string `json:"state_dir,omitempty"`
	Slurm       string `json:"slurm,omitempty"`
	Platform    string `json:"platform,omitempty"`
	// RememberedRoot is set if the caller's project works elsewhere, as a run's --root has said.
	// DefaultRoot is then the computer's own, since ComputerStatus has the one in use as its Root.
	RememberedRoot string `json:"remembered_root,omitempty"`
	DefaultRoot    string `json:"default_root,omitempty"`
	// Link is idle, connecting, queued, up, reconnecting or needs-login.
	Link       string `json:"link,omitempty"`
	LinkDetail string `json:"link_detail,omitempty"`
}

// ComputerStatus is a computer that has just been reached. Agent is nil
// while a Slurm allocation is queued.
type ComputerStatus struct {
	Computer
	Agent       *jobs.Hello `json:"agent"`
	Repo        *jobs.Repo  `json:"repo"`
	RoundTripMS float64     `json:"round_trip_ms"`
	ActiveRuns  int         `json:"active_runs"`
	// GPUs is nil whenever Agent is.
	GPUs *jobs.GPUs `json:"gpus"`
	// Deputy is nil if no run was ever handed off there.
	Deputy *Deputy `json:"deputy,omitempty"`
}

// Deputy is the controller on a computer that drives handed-off runs.
type Deputy struct {
	Build      string `json:"build"`
	Hostname   string `json:"hostname"`
	PID        int    `json:"pid"`
	ActiveRuns int    `json:"active_runs"`
}

// Diagnosis is doctor's report. OK is false if any check failed.
type Diagnosis struct {
	Computer string       `json:"computer"`
	OK       bool         `json:"ok"`
	Checks   []jobs.Check `json:"checks"`
	// Unreachable says that the failure was in reaching or trusting it.
	Unreachable bool `json:"unreachable,omitempty"`
}

// EditComputer changes a registered computer. A field that is nil stays as it
// is, and one that points to a zero value is unset.
type EditComputer struct {
	Name      string  `json:"name"`
	Host      *string `json:"host,omitempty"`
	User      *string `json:"user,omitempty"`
	Port      *int    `json:"port,omitempty"`
	Identity  *string `json:"identity,omitempty"`
	SSHConfig *string `json:"ssh_config,omitempty"`
	// Root also forgets the root that is remembered for the caller's project.
	Root     *string `json:"root,omitempty"`
	StateDir *string `json:"state_dir,omitempty"`
	Slurm    *string `json:"slurm,omitempty"`
	// Fingerprint, if set, is the host key to pin in place of the present one.
	Fingerprint string `json:"fingerprint,omitempty"`
	// ForgetRoot forgets the root that is remembered for the caller's project.
	ForgetRoot bool `json:"forget_root,omitempty"`
}

// EditedComputer is a computer as an edit has left it.
type EditedComputer struct {
	Computer
	// Changed names the fields that now differ, as the computer's JSON does.
	Changed []string `json:"changed"`
	// Moved says that it no longer counts as the computer of its earlier runs.
	Moved bool `json:"moved"`
}
