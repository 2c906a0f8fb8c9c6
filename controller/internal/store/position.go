package store

import (
	"github.com/packetflow/packetflow/internal/steppath"
)

// Position is where in its workflow a job's call stands.
type Position struct {
	Label     string `json:"label"`
	Phase     string `json:"phase"`
	Step      string `json:"step,omitempty"`
	CallIndex int    `json:"call_index"`
	// CallPath names the call, and is the same on every replay. Position's methods
	// are for a TOML step's job, whose path has the form that steppath reads.
	CallPath string `json:"call_path,omitempty"`
	// Folder is the path of a TOML step's job among the run's outputs. If its workflow
	// is nested, that begins with the workflow's name, and Nested is the call's path.
	Folder string `json:"folder,omitempty"`
	Nested string `json:"nested,omitempty"`
}

// Slot is the same for all attempts at one job of a step, and for no other job.
func (p Position) Slot() string { return steppath.Slot(p.CallPath) }

// Item is the job's place in fan_out, or 0 if there is none.
func (p Position) Item() int {
	index, _ := steppath.Item(p.CallPath)
	return index
}

// IsBaseline reports whether the job is a step's check before any work.
func (p Position) IsBaseline() bool { return p.Step != "" && steppath.IsBaseline(p.CallPath) }
