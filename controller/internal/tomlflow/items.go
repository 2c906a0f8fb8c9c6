package tomlflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// An independent step runs each of its items as a step with one fan_out value.

const (
	// maxNamed is how many failed items a step's error names. Its record lists them all.
	maxNamed = 10
	// maxItemErrors bounds the errors in that record together, and maxItemValue each value there.
	maxItemErrors = 1 << 20
	maxItemValue  = 512
)

// item is what sets one item's step apart from the whole.
type item struct {
	index int
	// salt keeps a replay from giving this item the stored job of another that asked the same.
	salt string
	// begun is called once its first job has been queued.
	begun func()
	// charged counts its jobs against the run's limit. spare is how many more it may start
	// without being charged, since a resume has given it new attempts in place of the old.
	charged, spare int

	// job is its latest work job, passed its work if that passed, and err why it did not.
	job    string
	passed []activity.Outcome
	err    error
}

// split makes a step of each item.
func (s *step) split() []*step {
	parts := make([]*step, len(s.FanOut))
	seen := map[string]int{}
	for i, value := range s.FanOut {
		part := *s
		part.FanOut = s.FanOut[i : i+1]
		part.item = &item{index: i, salt: fmt.Sprintf("\x00item %d %s", seen[value], value)}
		parts[i] = &part
		seen[value]++
	}
	return parts
}

// runItems sees each item through its attempts, and returns the work of those
// that passed, even with an error.
//
// Items begin in order, and no more are under way than may have a job running.
// Otherwise a verifier would wait in the queue behind the work of every other item.
func (s *step) runItems() ([]activity.Outcome, error) {
	m := s.flow.run.Manifest()
	room := m.Settings.ConcurrentJobs(m.Place.Computer.Name)
	if s.GPUs == 0 && s.Verify != nil && s.Verify.GPUs > 0 {
		room += manager.MaxAside // a verifier that waits for GPUs must hold up no work
	}
	room = min(room, cmp.Or(s.MaxParallel, room))
	parts := s.split()
	ended := make(chan *step)
	var halt error // once it is set, no further item begins
	waiting, running := parts, 0
	for {
		for len(waiting) > 0 && running < room && halt == nil {
			waiting[0].launch(ended)
			waiting = waiting[1:]
			running++
		}
		if running == 0 {
			break
		}
		s.show()
		halt = graver(halt, s.count(<-ended))
		running--
	}
	passed, failure := s.tally(parts)
	return passed, cmp.Or(halt, failure)
}

// launch runs an item's step in the background. It returns once that has a job
// in the queue, so that the jobs stand in fan_out order.
func (s *step) launch(ended chan<- *step) {
	begun := make(chan struct{})
	s.item.begun = sync.OnceFunc(func() { close(begun) })
	go func() {
		defer func() {
			s.item.begun()
			ended <- s
		}()
		defer activity.Contain(&s.item.err)
		s.item.err = s.runBaseline()
		if s.item.err == nil {
			s.item.passed, s.item.err = s.attempts()
		}
	}()
	<-begun
}

// count adds an ended item to the step's record. It returns the item's error if that ends the run.
func (s *step) count(part *step) error {
	s.state.Attempts = max(s.state.Attempts, part.state.Attempts)
	switch {
	case part.item.err == nil:
		s.state.Items.Passed++
	case part.item.failure() != nil:
		s.state.Items.Failed++
	default:
		return part.item.err
	}
	return nil
}

// graver chooses between two errors that end the run. A stop or a pause comes before a failure, and otherwise the first counts.
func graver(first, second error) error {
	if second != nil && errors.As(first, new(*stepFailure)) && !errors.As(second, new(*stepFailure)) {
		return second
	}
	return cmp.Or(first, second)
}

// failure is nil unless the item itself has failed, and was not just cut short with its run.
func (i *item) failure() *stepFailure {
	if failure, ok := errors.AsType[*stepFailure](i.err); ok && !failure.final {
		return failure
	}
	return nil
}

// tally lists the failed items in the step's record, and fails the step if too few passed.
func (s *step) tally(parts []*step) (passed []activity.Outcome, _ error) {
	items := &s.state.Items
	var first *stepFailure
	var named []string
	for _, part := range parts {
		passed = append(passed, part.item.passed...)
		failure := part.item.failure()
		if failure == nil {
			continue
		}
		first = cmp.Or(first, failure)
		items.Failures = append(items.Failures, store.FailedItem{
			Index: part.item.index, Item: jobs.Clip(part.value(), maxItemValue), Label: part.title(), Job: part.item.job,
			Attempts: part.state.Attempts, Error: jobs.Clip(failure.inFull(), min(maxItemErrors/items.Failed, maxReason)),
		})
		if len(named) < maxNamed {
			named = append(named, "- "+itemLabel(part.value())+": "+strings.Join(strings.Fields(jobs.Clip(failure.Message, 400)), " "))
		}
	}
	s.state.Weakened = s.weakened(passed)
	if first == nil || items.Passed >= items.MinPassed {
		return passed, nil
	}
	if more := items.Failed - len(named); more > 0 {
		named = append(named, fmt.Sprintf("- and %d more", more))
	}
	head := fmt.Sprintf("%d of %d items did not pass", items.Failed, items.Total)
	if items.MinPassed < items.Total {
		head += fmt.Sprintf(", and min_passed is %d", items.MinPassed)
	}
	return passed, &stepFailure{Failure: api.Failure{Kind: first.Kind, Job: first.Job, Message: head + ":\n" + strings.Join(named, "\n")}}
}

// renew gives an item that was out of attempts before the latest resume as many again,
// and reports whether it did. Its earlier jobs make room for them under the run's limit.
func (s *step) renew(last attempt) bool {
	fresh := func(job activity.Outcome) bool { return !job.Cached }
	if s.item == nil || slices.ContainsFunc(last.work, fresh) || slices.ContainsFunc(last.verifiers, fresh) {
		return false
	}
	s.allowed = s.state.Attempts + 1 + s.MaxRetries
	s.item.spare = s.item.charged
	return true
}

// admit counts one more job of the item. The count only rises, so whether the
// items together fit under the limit does not depend on the order in which they end.
func (i *item) admit(f *flow) error {
	if i.spare > 0 {
		i.spare--
		return nil
	}
	i.charged++
	return f.charge(1)
}
