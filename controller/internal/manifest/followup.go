package manifest

import (
	"time"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// FollowUp makes a run go on from one job of an earlier run. Its definition and
// inputs are that run's, but only this job's part of them is done again.
type FollowUp struct {
	Run string `json:"run"`
	Job string `json:"job"`
	// Text is what the user asks now, and Before what they asked in earlier follow-ups, oldest first.
	Text   string   `json:"text"`
	Before []string `json:"before,omitempty"`
	// Summary is the job's last report. It stands in for a conversation that cannot be had.
	Summary string `json:"summary,omitempty"`

	// Work is the change of each job in the chain of follow-ups, oldest first, and ends with this job's. It is
	// empty if the job only read. From or Dirs then say which files it read, unless those were the root's.
	Work []Work      `json:"work,omitempty"`
	From *jobs.Start `json:"from,omitempty"`
	Dirs []string    `json:"dirs,omitempty"`

	// Inputs are what the job could read, and Outputs says where its own are, if it may have left any.
	Inputs  *jobs.Inputs  `json:"inputs,omitempty"`
	Outputs *jobs.Outputs `json:"outputs,omitempty"`

	// One of these says what kind of job it was.
	Step *FollowedStep `json:"step,omitempty"`
	Call *FollowedCall `json:"call,omitempty"`
}

// Work is a change, and the run whose files on the computer hold it.
type Work struct {
	Run    string      `json:"run"`
	Change jobs.Change `json:"change"`
	// Passed says that a verifier passed just this change.
	Passed bool `json:"passed,omitempty"`
}

// FollowedStep is the step of a TOML workflow that a job belonged to.
type FollowedStep struct {
	Phase string `json:"phase"`
	Name  string `json:"name"`
	// Item is the job's fan_out value. Bound has the template variables that the steps before it had set.
	Item  string            `json:"item,omitempty"`
	Bound map[string]string `json:"bound,omitempty"`
}

// FollowedCall is what a script asked of a job.
type FollowedCall struct {
	Label        string        `json:"label"`
	Prompt       string        `json:"prompt"`
	System       string        `json:"system,omitempty"`
	Instructions string        `json:"instructions,omitempty"`
	Tools        []string      `json:"tools,omitzero"`
	Effort       string        `json:"effort,omitempty"`
	MaxTurns     int           `json:"max_turns,omitempty"`
	Timeout      time.Duration `json:"timeout,omitempty"`
	GPUs         int           `json:"gpus,omitempty"`
	Env          []string      `json:"env,omitempty"`

	ServerTools config.ToolChoice `json:"server_tools,omitzero"`
}

// LastWork is what the run begins with. It is nil if the job only read.
func (f *FollowUp) LastWork() *Work {
	if len(f.Work) == 0 {
		return nil
	}
	return &f.Work[len(f.Work)-1]
}

// BuildsOn is the earlier run whose files on the computer this one needs, if any.
func (m *Manifest) BuildsOn() string {
	switch f := m.FollowUp; {
	case f == nil:
		return m.Reuse
	case f.LastWork() != nil:
		return f.LastWork().Run
	}
	return m.FollowUp.Run
}
