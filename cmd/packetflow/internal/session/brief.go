package session

import (
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
)

var runTools = []string{workflowtool.NameWorkflow, workflowtool.NameShow, workflowtool.NameWait, workflowtool.NameStop}

// briefs shortens what the tools for runs tell the agent to one line, since the
// session announces each run's result itself. It holds the ids of their calls.
type briefs []string

// of is the message as the session shows it. It must be given a turn's messages in order.
func (b *briefs) of(m jobs.Message) jobs.Message {
	for _, call := range m.Calls {
		if slices.Contains(runTools, call.Name) {
			*b = append(*b, call.ID)
		}
	}
	if m.Role != jobs.RoleTool || !slices.Contains(*b, m.CallID) {
		return m
	}
	var told struct{ RunID, Status string }
	if err := json.Unmarshal([]byte(m.Text), &told); err == nil && !m.Failed {
		m.Text = told.RunID + " is " + told.Status
	}
	return m
}
