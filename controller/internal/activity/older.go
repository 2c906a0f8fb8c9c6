package activity

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// judgeAgain keeps a replay from finding the rejections that were given on the run's
// older files, since the new ones may mend the work or the check. A rejection that a
// retry has built on stands, or else that finished work would be done again.
func (s *Set) judgeAgain() {
	for i, j := range s.jobs {
		check := &j.rec
		if !check.OlderFiles || check.Role != api.Verifier || check.Verification != api.NotPassed {
			continue
		}
		place := s.options.Owner.Manifest().Place
		builtOn := slices.ContainsFunc(s.jobs[i+1:], func(later *job) bool {
			work := &later.rec
			sameStep := check.Step == "" || work.Step == check.Step && work.Phase == check.Phase && work.Item() == check.Item()
			return sameStep && work.Role == api.Work && work.Status == jobs.Completed &&
				place.Checkout(work.Epoch) == place.Checkout(check.Epoch)
		})
		if !builtOn {
			s.unclaimed[check.InputHash] = slices.DeleteFunc(s.unclaimed[check.InputHash], func(other *job) bool { return other == j })
		}
	}
}
