package store

import (
	"strconv"
	"strings"
)

// Position is where in its workflow a job's call stands.
type Position struct {
	Label     string `json:"label"`
	Phase     string `json:"phase"`
	Step      string `json:"step,omitempty"`
	CallIndex int    `json:"call_index"`
	// CallPath names the call, and is the same on every replay. For a TOML step's job it is STEP#ATTEMPT, then
	// "/verify" or "/baseline" for a check, then [ITEM] in a fan-out. A baseline's attempt is 0. Position's
	// methods read that form.
	CallPath string `json:"call_path,omitempty"`
	// Folder is the path of a TOML step's job among the run's outputs. If its workflow
	// is nested, that begins with the workflow's name, and Nested is the call's path.
	Folder string `json:"folder,omitempty"`
	Nested string `json:"nested,omitempty"`
}

// Slot is the same for all attempts at one job of a step, and for no other job.
func (p Position) Slot() string {
	step, _, rest := p.split()
	return step + "#" + rest
}

// Item is the job's place in fan_out, or 0 if there is none.
func (p Position) Item() int {
	_, _, rest := p.split()
	_, item, _ := strings.Cut(strings.TrimSuffix(rest, "]"), "[")
	index, _ := strconv.Atoi(item)
	return index
}

// IsBaseline reports whether the job is a step's check before any work.
func (p Position) IsBaseline() bool {
	_, attempt, _ := p.split()
	return p.Step != "" && attempt == "0"
}

func (p Position) split() (step, attempt, rest string) {
	at := strings.LastIndex(p.CallPath, "#") + 1
	rest = strings.TrimLeft(p.CallPath[at:], "0123456789")
	return p.CallPath[:max(at-1, 0)], p.CallPath[at : len(p.CallPath)-len(rest)], rest
}
