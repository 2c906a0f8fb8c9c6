package api

import (
	"encoding/json"
)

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

// Continue asks for a new run that goes on from the files and the conversation of an ended run's job.
type Continue struct {
	RunRef
	// Job is an id or its start, a label or a fan_out value. Without it the run must have one obvious job.
	Job string `json:"job,omitempty"`
	// Text is the job's next message.
	Text string `json:"text"`
	// ID, Model, Budget and SendKey are as in Start. If HandOff is nil, the new run
	// is handed off if the earlier one was, unless that would need a key to be sent.
	ID      string `json:"id,omitempty"`
	Model   string `json:"model,omitempty"`
	Budget  *int64 `json:"budget,omitempty"`
	HandOff *bool  `json:"hand_off,omitempty"`
	SendKey *bool  `json:"send_key,omitempty"`
	// MaxCost is as in Start, and covers the new run alone.
	MaxCost *float64 `json:"max_cost,omitempty"`
	// Secrets are as in Start, and add to those of the earlier run.
	Secrets []string `json:"secrets,omitempty"`
}

// Create asks for a run in which an agent writes a script. The run's result is
// the script's path.
type Create struct {
	Task string `json:"task"`
	// Name, if empty, is the agent's to choose.
	Name string `json:"name,omitempty"`
	// User saves the script in the home folder, and not in the project.
	User      bool   `json:"user,omitempty"`
	Overwrite bool   `json:"overwrite,omitempty"`
	Model     string `json:"model,omitempty"`
}
