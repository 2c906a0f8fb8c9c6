package activity

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// Asked is what the user wrote and chose for a call, and the results that it
// builds on. It leaves out all that packetflow adds, such as its own prompts,
// default tools and variables, so that those can change with no job repeated.
//
// Its JSON is hashed: a new field must be omitted when it is unset.
type Asked struct {
	Prompt string `json:"prompt"`
	System string `json:"system,omitempty"`
	// Instructions are the user's own, and the texts of the agent type and skills.
	Instructions []string `json:"instructions,omitempty"`
	// Tools and Denied are as the user named them. Nil Tools is no choice.
	Tools    []string        `json:"tools,omitzero"`
	Denied   []string        `json:"denied,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Effort   string          `json:"effort,omitempty"`
	MaxTurns int             `json:"max_turns,omitempty"`
	Timeout  time.Duration   `json:"timeout,omitempty"`
	GPUs     int             `json:"gpus,omitempty"`
	// Subagents says that the job may ask for some.
	Subagents bool `json:"subagents,omitempty"`
	// Attempt is a TOML step's, and After the results that the job is given,
	// such as a verdict on the last attempt or the work that it judges.
	Attempt int      `json:"attempt,omitempty"`
	After   []string `json:"after,omitempty"`
}

// hash covers all that decides a call's result, and not how it is labelled.
func (c Call) hash(version manifest.Replay) string {
	switch {
	case c.Turn != "":
		return c.Turn
	case version == manifest.ReplaySpec:
		return digest(c.inputsV1())
	}
	place := c.Spec.Workspace
	return digest(inputsV2{
		Asked: c.Asked, Provider: c.Choice.Model.Provider, Model: c.Choice.Model.Name, Role: string(c.Role),
		Writes: place.Mode.Writes(), Shared: shares(place.Mode), From: place.From, Salt: c.Salt,
	})
}

// HashesWording reports whether calls are matched with those of the first release, whose
// hashes cover packetflow's own wording of a prompt. That wording must then stay as it was.
func (s *Set) HashesWording() bool {
	return s.options.Owner.Manifest().Replay == manifest.ReplaySpec || s.options.ReusableReplay == manifest.ReplaySpec
}

// taskHash is hash without the model and the limits. It finds an unfinished job again after the user has changed
// those so that it can finish.
func (c Call) taskHash() string {
	if c.Choice.Driver == jobs.DriverShell || c.Turn != "" {
		return ""
	}
	c.Choice.Model, c.Asked.Effort, c.Asked.MaxTurns, c.Asked.Timeout = jobs.Model{}, "", 0, 0
	c.Asked.GPUs = 0
	return c.hash(manifest.ReplayAsked)
}

type inputsV2 struct {
	Asked
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Role     string `json:"role,omitempty"`
	Writes   bool   `json:"writes,omitempty"`
	Shared   bool   `json:"shared,omitempty"`
	From     string `json:"from,omitempty"`
	Salt     string `json:"salt,omitempty"`
}

func shares(mode jobs.Mode) bool {
	return mode == jobs.ModeSharedRead || mode == jobs.ModeSharedAt || mode == jobs.ModeSharedTurn || mode == jobs.ModeSharedWrite
}

func digest[T inputsV1 | inputsV2](inputs T) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(inputs) // only a schema could fail, and that has been parsed before
	return hex.EncodeToString(sum.Sum(nil))
}
