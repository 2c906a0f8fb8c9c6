// Package jobs says what a job is: its spec, its events, its result, and the
// Host that runs it. The controller and the agent share these types, and both
// store them as JSON, so fields are only ever added.
package jobs

import (
	"encoding/json"
	"time"
)

// Driver names what does a job's work.
type Driver string

// The drivers.
const (
	DriverModel  Driver = "model"  // the agent's own model loop and tools
	DriverShell  Driver = "shell"  // the prompt is a command
	DriverCodex  Driver = "codex"  // the Codex CLI on the computer
	DriverClaude Driver = "claude" // the Claude Code CLI on the computer
	DriverACP    Driver = "acp"    // any Agent Client Protocol agent
)

// Spec is all that a computer needs to run one job.
type Spec struct {
	ID     string `json:"id"`
	Run    string `json:"run"`
	Driver Driver `json:"driver"`
	// Label names the job in the commit that holds its change.
	Label string `json:"label,omitempty"`

	// Prompt is the task, or for DriverShell the command.
	Prompt string `json:"prompt"`
	// System replaces the default role in the system prompt.
	System string `json:"system,omitempty"`
	// Instructions are added to the end of the system prompt.
	Instructions string `json:"instructions,omitempty"`
	// History is the conversation before Prompt. It is left out when the
	// controller calls the model, because the controller has it.
	History []Message `json:"history,omitempty"`
	// Continues is set if the job goes on from another.
	Continues *Continuation `json:"continues,omitempty"`
	Model     Model         `json:"model"`
	// Compact makes it the job's whole work to summarise History. Prompt, if
	// set, says what matters most. Only DriverModel does this.
	Compact bool `json:"compact,omitempty"`

	// Tools limits the built-in tools. Nil means all that the workspace
	// allows, and empty means none.
	Tools []string `json:"tools,omitzero"`
	// AskedTools are run by the controller: each call becomes a Question.
	AskedTools []Tool `json:"asked_tools,omitempty"`
	// AskedDir is a folder on the controller's machine. The file tools work on its
	// files too, by questions: see AskedFile.
	AskedDir string `json:"asked_dir,omitempty"`
	// Schema asks for a JSON result. The driver puts each candidate to the
	// controller as a call of ToolSubmitResult, at most SchemaTries times.
	Schema json.RawMessage `json:"schema,omitempty"`

	// MaxTurns caps the model's replies; zero is DefaultMaxTurns. A model that
	// has not finished by then, or by Timeout, gets one more to report in.
	MaxTurns int `json:"max_turns,omitempty"`
	// TurnsSetting names what the user can raise to allow more turns. Empty
	// means the limit in config.toml.
	TurnsSetting string `json:"turns_setting,omitempty"`
	// Timeout bounds the job's work. Of the time with a question open, only
	// Answer.Took counts.
	Timeout time.Duration `json:"timeout,omitempty"`

	// Allowance is set if the computer calls the model, and the run's cost has a cap.
	Allowance *Allowance `json:"allowance,omitempty"`
	// Check is the command that will judge a write job's change. An edit of what
	// it runs counts toward Change.Weakened.
	Check string `json:"check,omitempty"`
	// Trial is set for the job that runs such a command.
	Trial *Trial `json:"trial,omitempty"`

	// GPUs is how many devices the job waits for, and then has to itself.
	GPUs int `json:"gpus,omitempty"`
	// Outputs are patterns for the files of a write job that join its outputs, and stay out of its change.
	Outputs []string `json:"outputs,omitempty"`
	// Inputs are the earlier outputs that the job can read.
	Inputs *Inputs `json:"inputs,omitempty"`
	// Earlier are attempts at the same work, the latest first. The first that has left outputs is
	// $PACKETFLOW_LAST_OUT. If the job Continues that one, it also starts with a copy of them.
	Earlier []Input `json:"earlier,omitempty"`

	Workspace   Workspace   `json:"workspace"`
	Permissions Permissions `json:"permissions"`
	Env         Env         `json:"env,omitzero"`
}

// Bounds that both ends keep.
const (
	DefaultMaxTurns = 200
	SchemaTries     = 5
	// MaxCompactions is how many may follow each other with no reply between,
	// as they do while a model's real context window is being found out.
	MaxCompactions = 8
	// MaxSummary is the most bytes in Result.Summary. A longer one is cut in
	// the middle, and says so.
	MaxSummary = 1 << 20
)

// Model is the model of a job, fixed at spawn.
type Model struct {
	Provider string `json:"provider"`
	// Name is the provider's name for the model, or for DriverShell the shell.
	Name   string `json:"name"`
	Effort string `json:"effort,omitempty"`
	// Endpoint is set when the computer calls the model itself.
	Endpoint *Endpoint `json:"endpoint,omitempty"`
	// Command, if set, is the program and arguments of a coding-agent CLI.
	Command []string `json:"command,omitempty"`
}

// API names the wire format of a model service.
type API string

// The wire formats.
const (
	APIOpenAIChat      API = "openai-chat"
	APIOpenAIResponses API = "openai-responses"
	APIAnthropic       API = "anthropic"
)

// Endpoint is a model service. It names its key and never holds it.
type Endpoint struct {
	API     API    `json:"api"`
	BaseURL string `json:"base_url"`
	KeyEnv  string `json:"key_env,omitempty"`
	// Headers go with each request. So do HeadersEnv, where the name of a variable
	// stands for each value, and that value is a key.
	Headers    Headers `json:"headers,omitempty"`
	HeadersEnv Headers `json:"headers_env,omitempty"`
	// Concurrency caps requests at once; zero is no cap.
	Concurrency int `json:"concurrency,omitempty"`
	// ContextWindow, MaxOutput and IdleTimeout take a default when zero.
	ContextWindow int           `json:"context_window,omitempty"`
	MaxOutput     int           `json:"max_output,omitempty"`
	IdleTimeout   time.Duration `json:"idle_timeout,omitempty"`
}

// Mode says where a job works and whether it may write there.
type Mode string

// The modes.
const (
	// ModeRead reads a copy of Start, or Dirs[0], or else the root.
	ModeRead Mode = "read"
	// ModeCheckout writes in the root itself. Only a conversation does.
	ModeCheckout Mode = "checkout"
	// ModeWorktree writes in a new worktree and branch made from the run's
	// base, and commits the result.
	ModeWorktree Mode = "worktree"
	// ModeCopy writes in a copy of From that is thrown away.
	ModeCopy Mode = "copy"
	// ModeSharedRead reads the run's shared worktree.
	ModeSharedRead Mode = "shared-read"
	// ModeSharedAt reads the shared worktree if it stands at From, or else the
	// base. If later turns have moved it on, it reads a copy of that commit.
	ModeSharedAt Mode = "shared-at"
	// ModeSharedTurn has the shared worktree to itself. It saves what is left
	// over on a branch, starts at From or else the base, and commits the result.
	ModeSharedTurn Mode = "shared-turn"
	// ModeSharedWrite writes in the shared worktree beside other jobs, and
	// leaves committing to Repos.CommitShared.
	ModeSharedWrite Mode = "shared-write"
)

// Writes reports whether a job in this mode may change its folder.
func (m Mode) Writes() bool {
	return m == ModeCheckout || m == ModeWorktree || m == ModeCopy || m == ModeSharedTurn || m == ModeSharedWrite
}

// Workspace is where a job works.
type Workspace struct {
	// Root is the project's folder on the computer. It may lie below the top
	// of its repository; the job then starts at the same place in a worktree.
	Root string `json:"root"`
	Mode Mode   `json:"mode"`
	// From is a commit, for ModeCopy, ModeSharedAt and ModeSharedTurn.
	From string `json:"from,omitempty"`
	// Dirs are other jobs' worktrees, for ModeRead. For ModeCopy it is the one
	// whose installed dependencies the copy gets.
	Dirs []string `json:"dirs,omitempty"`
	// Commits, if set, are what those jobs left in each of Dirs.
	Commits []string `json:"commits,omitempty"`
	// BaseOf is an earlier run, whose base this job's run takes for its own.
	BaseOf string `json:"base_of,omitempty"`
	// Start is set if the job works on other jobs' change.
	Start *Start `json:"start,omitempty"`
}

// Permission is the policy for one kind of action. Empty means Deny.
type Permission string

// The permissions, from the loosest to the strictest.
const (
	Allow Permission = "allow"
	Ask   Permission = "ask"
	Deny  Permission = "deny"
)

// Permissions is what a job may do. The agent enforces it.
type Permissions struct {
	Shell   Permission `json:"shell"`
	Write   Permission `json:"write"`
	Network Permission `json:"network"`
	// Unconfined governs commands on a computer that has no sandbox.
	Unconfined Permission `json:"unconfined"`
	// Writable are more folders that commands may write.
	Writable []string `json:"writable,omitempty"`
}

// Env shapes the environment of a job's commands. Neither end stores Base or Secrets.
type Env struct {
	// Base, if set, stands in for the computer's login environment.
	Base []string `json:"base,omitempty"`
	// Set adds NAME=value pairs, and expands $NAME in each value.
	Set []string `json:"set,omitempty"`
	// Given adds NAME=value pairs as they are, above those of Set.
	Given []string `json:"given,omitempty"`
	// Secrets are like Given, and their values are masked in all that the job reports.
	Secrets []string `json:"secrets,omitempty"`
	// Hide names variables, such as providers' keys, that no command may see.
	Hide []string `json:"hide,omitempty"`
	// ComputerTable is the header of this computer's table in config.toml, for advice that joins a command's output.
	ComputerTable string `json:"computer_table,omitempty"`
	// Files are written to the job's temp folder.
	Files []EnvFile `json:"files,omitempty"`
}

// EnvFile is text that a command finds in the file named by variable Var.
type EnvFile struct {
	Var  string `json:"var"`
	Text string `json:"text"`
}
