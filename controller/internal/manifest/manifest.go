// Package manifest holds all that decides a run's course. The planner makes a
// manifest, and the run's supervisor stores it. A restart replays it as it is,
// whatever files and settings have changed since; only a resume plans again.
// It holds no key.
package manifest

import (
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// Version is the version of the manifests that this build makes. It rises when
// an older build would misread one.
const Version = 1

// Replay says how a run's calls are hashed, to match them with stored jobs.
// Stored hashes cannot be recomputed, so a run keeps its version for good.
type Replay int

// The versions of the hash.
const (
	// ReplaySpec covers the whole job, as the first release sent it.
	ReplaySpec Replay = 1
	// ReplayAsked covers only what the user wrote and chose.
	ReplayAsked Replay = 2
)

// Manifest is a run as it was planned. Its JSON is part of the state's format.
type Manifest struct {
	Version int    `json:"version"`
	Replay  Replay `json:"replay"`

	// Run is the run's id, and Title the name under which it is listed.
	Run      string       `json:"run"`
	Title    string       `json:"title"`
	TaskType api.TaskType `json:"task_type"`
	// Parent is the conversation that started this run, or that it was forked from.
	Parent string `json:"parent,omitempty"`

	Place      Place      `json:"place"`
	Definition Definition `json:"definition"`
	// Inputs are a TOML workflow's, and Args a script's.
	Inputs map[string]string `json:"inputs,omitempty"`
	Args   json.RawMessage   `json:"args,omitempty"`
	// Env is the user's --env, in order. It and Secrets are for all of the run's jobs.
	Env     config.Env `json:"env,omitempty"`
	Secrets []Secret   `json:"secrets,omitempty"`
	// NullOnError makes a script's failed agent() resolve to null.
	NullOnError bool `json:"null_on_error,omitempty"`
	// Turns are a conversation's, and Prompt is what its model gets in the last.
	Turns  []Turn `json:"turns,omitempty"`
	Prompt string `json:"prompt,omitempty"`

	// Settings are the providers, limits and policy for the run's computer. A run
	// of the first release has none until it is recovered or resumed.
	Settings *config.Config `json:"settings,omitempty"`
	// BaseURLs are set only for a run of the first release: the *_BASE_URL variables of the shell that started it.
	BaseURLs config.Env `json:"base_urls,omitempty"`
	// Model is the run's default, and ModelFrom says why. Both are empty until
	// a model is needed and found.
	Model     config.Choice `json:"model,omitzero"`
	ModelFrom string        `json:"model_from,omitempty"`
	// TokenBudget is zero for none.
	TokenBudget int64 `json:"token_budget,omitempty"`
	// MaxCost is the user's --max-cost, in dollars. CostCap gives the cap that holds.
	MaxCost *float64 `json:"max_cost,omitempty"`
	// MaxAgents is the user's --max-agents, or zero. Settings have it already, and a resume puts it in the new ones.
	MaxAgents int `json:"max_agents,omitempty"`
	// Reuse is the earlier run whose completed results this one may take.
	Reuse string `json:"reuse,omitempty"`
	// FollowUp is set for a run of `workflows continue`.
	FollowUp *FollowUp `json:"follow_up,omitempty"`

	// Handed says that the run was handed off to its computer's deputy. Services then has one model of each
	// provider that the deputy is expected to call.
	Handed   bool            `json:"handed,omitempty"`
	Services []config.Choice `json:"services,omitempty"`

	// Warnings are what the planner has to tell the user about the run as a whole.
	Warnings []string `json:"warnings,omitempty"`
	Found    Found    `json:"found,omitzero"`
}

// Place is where a run works.
type Place struct {
	// Computer is as it was registered when the run was planned.
	Computer placement.Computer `json:"computer"`
	// Project is the local project that the run was started from.
	Project string `json:"project"`
	// RemoteSession says that the run was started in an interactive session on the computer, and so has no use for
	// the local project's files.
	RemoteSession bool `json:"remote_session,omitempty"`

	// Root is the folder that jobs work in, and Commit its HEAD at the start.
	Root   string `json:"root"`
	Commit string `json:"commit,omitempty"`
	// ProjectRoot is the computer's own copy of the project. It differs from
	// Root when that is a synced copy.
	ProjectRoot string `json:"project_root,omitempty"`
	Synced      bool   `json:"synced,omitempty"`
	// RootRemembered says that ProjectRoot came from a --root, which later runs of the project then get too.
	RootRemembered bool `json:"root_remembered,omitempty"`
	// Prepared says that the root has been checked, and synced if need be.
	Prepared bool `json:"prepared"`
	// Resyncs are the resumes that have replaced Root and Commit, in order.
	Resyncs []Resync `json:"resyncs,omitempty"`

	SharedWorktree bool `json:"shared_worktree,omitempty"`
	// SharedByDefault asks for a shared worktree if the root turns out to allow one.
	SharedByDefault bool `json:"shared_by_default,omitempty"`
	// Reserved says that the run may have files on the computer, which must then
	// be told to keep them from every prune until the run is over.
	Reserved bool `json:"reserved,omitempty"`
}

// Definition is the workflow's file, as it was when the run was planned.
type Definition struct {
	Kind   spec.Kind  `json:"kind"`
	Scope  spec.Scope `json:"scope"`
	Path   string     `json:"path,omitempty"`
	SHA256 string     `json:"sha256,omitempty"`
	Data   []byte     `json:"data,omitempty"`
	// Meta is a script's.
	Meta *spec.Meta `json:"meta,omitempty"`
}

// Turn is one message of a user's. In a fork its job may be the parent's.
type Turn struct {
	Job  string `json:"job"`
	Text string `json:"text"`
	// Results are the runs whose results came with Text, and Launched those that
	// the agent started or resumed in this turn, once for each time.
	Results  []string `json:"results,omitempty"`
	Launched []string `json:"launched,omitempty"`
	// Compact marks a turn that summarises the earlier ones.
	Compact bool `json:"compact,omitempty"`
	// LastLaunch is the number of the tool call that added the last of Launched, so that a replay does not add it
	// again.
	LastLaunch uint64 `json:"last_launch,omitempty"`
	// Reported are the runs whose end a tool has told the agent of since.
	Reported []Report `json:"reported,omitempty"`
}

// Report is a run, and the tool call whose result says how it ended.
type Report struct {
	Run  string `json:"run"`
	Call string `json:"call"`
}

// Source is the definition as the parsers take it.
func (m *Manifest) Source() spec.Source {
	d := m.Definition
	return spec.Source{Name: m.Title, Scope: d.Scope, Kind: d.Kind, Path: d.Path, Data: d.Data}
}

// HasModel reports whether the run has a default model yet.
func (m *Manifest) HasModel() bool { return m.Model.Model.Provider != "" }

// KeyNames are the variables that hold the keys of Services, and the tokens of the run's MCP servers.
func (m *Manifest) KeyNames() (names []string) {
	names = m.ServerTokens()
	for _, service := range m.Services {
		for _, name := range service.Gateway.KeyNames() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
