package api

import (
	"encoding/json"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Prompt is a question from a login: a host key, a passphrase or a code.
type Prompt struct {
	Text string `json:"text"`
	// Secret asks that the answer is not echoed.
	Secret bool `json:"secret,omitempty"`
}

// Controller describes the daemon.
type Controller struct {
	Running    bool      `json:"running"`
	PID        int       `json:"pid,omitempty"`
	Home       string    `json:"home,omitempty"`
	Started    time.Time `json:"started_at,omitzero"`
	ActiveRuns int       `json:"active_runs"`
}

// Lookup names a workflow, by NAME or PATH, as seen from a computer.
type Lookup struct {
	Name     string `json:"name,omitempty"`
	Computer string `json:"computer,omitempty"`
}

// Start asks for a new run.
type Start struct {
	Lookup
	// ID is the new run's, so that asking twice starts one run. If it is
	// empty, Client.Start chooses one.
	ID string `json:"id,omitempty"`
	// Script is the text of an inline script, in place of Name.
	Script string            `json:"script,omitempty"`
	Inputs map[string]string `json:"inputs,omitempty"`
	Args   json.RawMessage   `json:"args,omitempty"`
	Model  string            `json:"model,omitempty"`
	// Budget, if set, stands in for limits.token_budget; zero is none.
	Budget *int64 `json:"budget,omitempty"`
	// MaxCost, if set, stands in for limits.max_cost, in dollars; zero is none.
	MaxCost *float64 `json:"max_cost,omitempty"`
	// MaxAgents, if not zero, stands in for limits.toml_agents or limits.script_agents.
	MaxAgents int    `json:"max_agents,omitempty"`
	Root      string `json:"root,omitempty"`
	Sync      bool   `json:"sync,omitempty"`
	// Env are variables for all jobs, each NAME=value, or a NAME whose value the caller's environment has.
	Env []string `json:"env,omitempty"`
	// Secrets name variables of the caller's environment that jobs get. They are stored nowhere, and masked in output.
	Secrets []string `json:"secrets,omitempty"`
	// SharedWorktree, if nil, is the default for the workflow.
	SharedWorktree *bool  `json:"shared_worktree,omitempty"`
	Reuse          string `json:"reuse,omitempty"`
	// OnAgentError is "throw", "null", or empty for the script's default.
	OnAgentError string `json:"on_agent_error,omitempty"`
	// HandOff has the computer drive the run, and SendKey lets the keys that it
	// needs go there. If nil, each is the computer's setting.
	HandOff *bool `json:"hand_off,omitempty"`
	SendKey *bool `json:"send_key,omitempty"`
}

// HandOff has a running run's computer drive it from now on. For a run that it
// drives already, SendKey sends the keys that the run lacks.
type HandOff struct {
	RunRef
	// SendKey, if nil, is the computer's setting.
	SendKey *bool `json:"send_key,omitempty"`
}

// RunRef names a run by id, unique prefix or "last".
type RunRef struct {
	Run string `json:"run"`
	// All widens "last" from this project's runs to all.
	All bool `json:"all,omitempty"`
	// LastSeen has Show give a handed-off run as it was last seen, without asking its computer.
	LastSeen bool `json:"last_seen,omitempty"`
}

// Resume asks for a failed or paused run to go on.
type Resume struct {
	RunRef
	// Budget, MaxCost, MaxAgents and Model, if set, replace the run's own.
	MaxCost   *float64 `json:"max_cost,omitempty"`
	Budget    *int64   `json:"budget,omitempty"`
	MaxAgents int      `json:"max_agents,omitempty"`
	Model     string   `json:"model,omitempty"`
	// Script, or else Name, replaces the run's definition, and Args its
	// arguments. Each is as in Start.
	Script string          `json:"script,omitempty"`
	Name   string          `json:"name,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	// Inputs replace the run's inputs of the same names.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Sync sends the checkout as it is now. Completed jobs are kept, and all others work on the new files.
	Sync bool `json:"sync,omitempty"`
	// Secrets are as in Start, and add to the run's own. A run that is running takes only those that it has lost.
	Secrets []string `json:"secrets,omitempty"`
	// HandOff and SendKey are as in Start, but a run that was handed off stays so.
	HandOff *bool `json:"hand_off,omitempty"`
	SendKey *bool `json:"send_key,omitempty"`
}

// Stop cancels a run, or with Run "all" every running one but those of other laptops.
type Stop struct {
	RunRef
	Abandon bool `json:"abandon,omitempty"`
}

// ListRuns selects runs, newest first.
type ListRuns struct {
	All bool `json:"all,omitempty"`
	// Limit is the most to return; zero is no limit.
	Limit int `json:"limit,omitempty"`
	// Computer narrows a list of runs to that computer's, and adds all that it
	// drives, whoever handed them off.
	Computer string `json:"computer,omitempty"`
	// AnyComputer widens a list of conversations from the session's computer to all.
	AnyComputer bool `json:"any_computer,omitempty"`
	// LastSeen lists handed-off runs as they were last seen, without asking their computers.
	LastSeen bool `json:"last_seen,omitempty"`
}

// ListJobs selects sessions. With neither Type, Run nor Children, the
// children of workflows are left out.
type ListJobs struct {
	ListRuns
	Type     TaskType `json:"type,omitempty"`
	Run      string   `json:"run,omitempty"`
	Children bool     `json:"children,omitempty"`
}

// Logs asks for a job's events.
type Logs struct {
	Job   string `json:"job"`
	After uint64 `json:"after,omitempty"`
	// Follow goes on until the job ends. It adds drafts with Seq zero, which
	// are a reply as it arrives and are not stored.
	Follow bool `json:"follow,omitempty"`
}

// Answer settles a Question.
type Answer struct {
	Job   string `json:"job"`
	ID    uint64 `json:"id"`
	Allow bool   `json:"allow"`
}

// Workflow is one definition in a list.
type Workflow struct {
	Name        string     `json:"name"`
	Kind        spec.Kind  `json:"kind"`
	Scope       spec.Scope `json:"scope"`
	Path        string     `json:"path"`
	Description string     `json:"description"`
	WhenToUse   string     `json:"when_to_use,omitempty"`
	// Shadowed says that a higher scope has the same name.
	Shadowed bool `json:"shadowed,omitempty"`
	// Error is why the file cannot be run.
	Error string `json:"error,omitempty"`
	// Inputs are a TOML workflow's, if it has any.
	Inputs *Inputs `json:"inputs,omitempty"`
}

// Inputs are what a TOML workflow takes.
type Inputs struct {
	Required []string          `json:"required,omitempty"`
	Defaults map[string]string `json:"defaults,omitempty"`
}

// Validation describes a valid workflow.
type Validation struct {
	Valid       bool              `json:"valid"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Source      Source            `json:"source"`
	Inputs      map[string]string `json:"inputs,omitempty"`
	// Required are the inputs that have no default.
	Required []string      `json:"required_inputs,omitempty"`
	Steps    []PlannedStep `json:"steps"`
	// WorstCaseAgents is zero for a script, which only running can tell.
	WorstCaseAgents int      `json:"worst_case_agents"`
	AgentLimit      int      `json:"agent_limit"`
	Warnings        []string `json:"warnings,omitempty"`
}

// PlannedStep is a step before it runs.
type PlannedStep struct {
	Phase      string `json:"phase"`
	Name       string `json:"name"`
	Jobs       int    `json:"jobs"`
	Writes     bool   `json:"writes"`
	Verified   bool   `json:"verified"`
	MaxRetries int    `json:"max_retries"`
	// The rest are the step's keys of those names.
	RequireChange bool   `json:"require_change,omitempty"`
	Baseline      bool   `json:"baseline,omitempty"`
	Keep          bool   `json:"keep,omitempty"`
	Independent   bool   `json:"independent,omitempty"`
	MinPassed     int    `json:"min_passed,omitempty"`
	MaxParallel   int    `json:"max_parallel,omitempty"`
	From          string `json:"from,omitempty"`
	GPUs          int    `json:"gpus,omitempty"`
	// VerifierGPUs is that key of its verifier.
	VerifierGPUs int `json:"verifier_gpus,omitempty"`
}

// ChangeRef names a run's change. Without Job it is the run's own, else the
// one that passed, else that of the only completed write job.
type ChangeRef struct {
	RunRef
	Job string `json:"job,omitempty"`
}

// Change is the change that a ChangeRef chose.
type Change struct {
	Run          string       `json:"run"`
	Job          string       `json:"job,omitempty"`
	Verification Verification `json:"verification"`
	Branch       string       `json:"branch"`
	Base         string       `json:"base"`
	Commit       string       `json:"commit"`
	Stat         string       `json:"stat"`
	// Unfinished says that the work is as a job left it that did not complete.
	Unfinished bool `json:"unfinished,omitempty"`
	// Worktree, Weakened and LeftOut are as in jobs.Change.
	Worktree string `json:"worktree,omitempty"`
	Weakened string `json:"weakened,omitempty"`
	LeftOut  string `json:"left_out,omitempty"`
	// Merged counts the jobs of a Selection that were merged to make it.
	Merged int `json:"merged,omitempty"`
	// CheckedBy names the later steps or checks that ran on just this change, and gave it its Verification.
	CheckedBy string `json:"checked_by,omitempty"`
	// Lacks names the run's write jobs that failed, and whose work is not in it.
	Lacks string `json:"lacks,omitempty"`
	// Incomplete says that the run did not complete, after it delivered this or before all of its items had ended.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Applied is the outcome of applying a change here. With Conflict nothing
// was changed, and Files are those in conflict, unless Marked is set.
type Applied struct {
	Change
	// LocalBranch holds the work in the local repository.
	LocalBranch string   `json:"local_branch"`
	Files       []string `json:"files"`
	Conflict    bool     `json:"conflict"`
	// Marked are the files that hold conflict markers, as Apply.Conflicts asked.
	// Conflict is set too, and Files are all that changed.
	Marked []string `json:"marked,omitempty"`
	// Markable says of a conflict that changed nothing that such markers could show it.
	Markable bool `json:"markable,omitempty"`
	// LocalCommit is the commit that Apply.Branch asked for, if one was made.
	LocalCommit string `json:"local_commit,omitempty"`
}

// Prune lists what ended runs left on a computer, and with Remove removes it.
type Prune struct {
	Computer string `json:"computer,omitempty"`
	Remove   bool   `json:"remove,omitempty"`
	Force    bool   `json:"force,omitempty"`
}

// PruneRuns is Prune for some runs only. Without Computer it looks at the one that they share.
type PruneRuns struct {
	Prune
	// Runs are named as in RunRef.
	Runs []string `json:"runs,omitempty"`
}

// Deputy is the controller on a computer that drives handed-off runs.
type Deputy struct {
	Build      string `json:"build"`
	Hostname   string `json:"hostname"`
	PID        int    `json:"pid"`
	ActiveRuns int    `json:"active_runs"`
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

// Diagnosis is doctor's report. OK is false if any check failed.
type Diagnosis struct {
	Computer string       `json:"computer"`
	OK       bool         `json:"ok"`
	Checks   []jobs.Check `json:"checks"`
	// Unreachable says that the failure was in reaching or trusting it.
	Unreachable bool `json:"unreachable,omitempty"`
}
