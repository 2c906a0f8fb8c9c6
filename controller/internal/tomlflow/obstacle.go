package tomlflow

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/activity"
)

// obstacles explains what packetflow seems to have put in the way of some commands.
func (s *step) obstacles(commands ...activity.Outcome) string {
	m := s.flow.run.Manifest()
	var notes []string
	for _, job := range commands {
		note := m.Explain(job.Obstacle)
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return paragraphs(notes...)
}

// blocked reports whether a check has twice failed in the same way for want of an
// ignored file of the root's, which no worker can supply.
func (s *step) blocked(now attempt) bool {
	for i, check := range now.verifiers {
		var before activity.Outcome
		switch {
		case check.Obstacle.Ignored == "" || check.Obstacle.Absent:
			continue
		case i < len(s.last.verifiers):
			before = s.last.verifiers[i]
		case s.baseline != nil:
			before.Result = s.baseline.result
		}
		if before.Obstacle == check.Obstacle && failsWithin(before.Result, check.Result) && failsWithin(check.Result, before.Result) {
			return true
		}
	}
	return false
}
