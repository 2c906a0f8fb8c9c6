package activity

import "encoding/json"

// inputsV1 is what the first release hashed: its jobs.Spec as an engine filled
// it in. Stored hashes depend on every byte of this JSON, so it never changes.
// Nor, for such runs, may the text that the engines put in it.
type inputsV1 struct {
	Spec specV1
	Role string
	Salt string
}

type specV1 struct {
	ID           string          `json:"id"`
	Run          string          `json:"run"`
	Driver       string          `json:"driver"`
	Prompt       string          `json:"prompt"`
	System       string          `json:"system,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
	Model        modelV1         `json:"model"`
	Tools        []string        `json:"tools,omitzero"`
	AskedTools   []toolV1        `json:"asked_tools,omitempty"`
	Schema       json.RawMessage `json:"schema,omitempty"`
	MaxTurns     int             `json:"max_turns,omitempty"`
	Timeout      int64           `json:"timeout,omitempty"`
	Workspace    workspaceV1     `json:"workspace"`
	Permissions  permissionsV1   `json:"permissions"`
	Env          envV1           `json:"env,omitzero"`
}

type modelV1 struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	Effort   string `json:"effort,omitempty"`
}

type toolV1 struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type workspaceV1 struct {
	Root string `json:"root"`
	Mode string `json:"mode"`
	From string `json:"from,omitempty"`
}

// permissionsV1 is always empty, since the run adds them after the hash.
type permissionsV1 struct {
	Shell      string `json:"shell"`
	Write      string `json:"write"`
	Network    string `json:"network"`
	Unconfined string `json:"unconfined"`
}

type envV1 struct {
	Set   []string `json:"set,omitempty"`
	Files []fileV1 `json:"files,omitempty"`
}

type fileV1 struct {
	Var  string `json:"var"`
	Text string `json:"text"`
}

func (c Call) inputsV1() inputsV1 {
	s := c.Spec
	frozen := specV1{
		Driver: string(c.Choice.Driver), Prompt: s.Prompt, System: s.System, Instructions: s.Instructions,
		Model: modelV1{Provider: c.Choice.Model.Provider, Name: c.Choice.Model.Name, Effort: s.Model.Effort},
		Tools: s.Tools, Schema: s.Schema, MaxTurns: s.MaxTurns, Timeout: int64(s.Timeout),
		Workspace: workspaceV1{Mode: string(s.Workspace.Mode), From: s.Workspace.From},
		Env:       envV1{Set: s.Env.Set},
	}
	for _, tool := range s.AskedTools {
		frozen.AskedTools = append(frozen.AskedTools, toolV1{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters})
	}
	for _, file := range s.Env.Files {
		frozen.Env.Files = append(frozen.Env.Files, fileV1{Var: file.Var, Text: file.Text})
	}
	return inputsV1{Spec: frozen, Role: string(c.Role), Salt: c.Salt}
}
