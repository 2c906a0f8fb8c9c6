package activity

import (
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// judgeAgain has a replay repeat the checks that failed before `resume --sync` sent newer files, since those may
// mend the work or the check. A failed check that a retry has built on stands, or else that finished retry would
// be done again.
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
