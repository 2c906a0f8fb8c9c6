package supervisor

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

var seeds = flag.Int("seeds", 10, "how many histories TestTransitionsInAnyOrder tries")

// The model gives random transitions at random moments to a few runs, and holds
// the supervisor to what must be true whatever their order. In every other history
// runs are handed off too, over a line that is cut, to a deputy that restarts.
func TestTransitionsInAnyOrder(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, uint64(seed), seen)
				for range 120 {
					m.act()
					if m.handsOff {
						m.actOnTheDeputy()
					}
					time.Sleep(m.upTo(40 * time.Millisecond))
				}
				m.settle()
			})
		})
	}
	for _, event := range []string{
		"completed", "failed", "paused", "cancelled", "called off", "pruned", "followed",
		"handed off under way", "kept after a refusal", "completed there", "cancelled there",
	} {
		if seen[event] == 0 {
			t.Errorf("no history had a run that was %s: %v", event, seen)
		}
	}
}

var stepNames = []string{"one", "two", "three"}

// model is what the users have been told, and what has happened on the computer.
// The computer's lock guards it.
type model struct {
	*rig
	random *rand.Rand
	ids    []string
	seen   map[string]int
	// handsOff says that this history has hand-offs.
	handsOff bool

	// driving marks the runs whose engine is at work.
	driving map[string]bool
	// tries counts each command's starts, and done marks those that were to complete.
	tries map[string]int
	done  map[string]bool
	// cancelled are the runs that a stop has reported so, and promised those whose stop was taken.
	cancelled, promised map[string]bool
}

func newModel(t *testing.T, seed uint64, seen map[string]int) *model {
	t.Helper()
	m := &model{
		random: rand.New(rand.NewPCG(seed, 0)), seen: seen, handsOff: seed%2 == 1,
		driving: map[string]bool{}, tries: map[string]int{}, done: map[string]bool{},
		cancelled: map[string]bool{}, promised: map[string]bool{},
	}
	m.rig = newRig(t, m.drive)
	m.computer.work = m.work
	return m
}

func (m *model) upTo(d time.Duration) time.Duration { return time.Duration(m.random.Int64N(int64(d))) }

func (m *model) locked(change func()) {
	m.computer.mu.Lock()
	defer m.computer.mu.Unlock()
	change()
}

// drive runs three steps. A failure of the second fails the run, and one of the third pauses it.
func (m *model) drive(_ context.Context, run kind.Run) error {
	id := run.Manifest().Run
	m.locked(func() {
		if m.driving[id] {
			m.Errorf("%s has two engines", id)
		}
		m.driving[id] = true
	})
	defer m.locked(func() { m.driving[id] = false })
	for _, name := range stepNames {
		run.Log(name)
		run.SetStep(store.Step{Key: name, Status: jobs.Running, Attempts: 1})
		err := command(run, name)
		if failure, failed := errors.AsType[*api.Failure](err); failed && name == "three" {
			return &activity.Pause{Failure: *failure}
		}
		if err != nil {
			return err
		}
		run.SetStep(store.Step{Key: name, Status: jobs.Completed, Attempts: 1})
	}
	return nil
}

// work fails the later steps at their first try.
func (m *model) work(spec jobs.Spec) (time.Duration, jobs.Result) {
	const takes = 30 * time.Millisecond
	name := spec.Run + " " + spec.Prompt
	switch {
	case m.done[name]:
		m.Errorf("%s ran again", name)
	case m.cancelled[spec.Run]:
		m.Errorf("%s ran after its run was cancelled", name)
	case !m.computer.folders[spec.Run]:
		m.Errorf("%s ran in a folder that was pruned", name)
	}
	m.tries[name]++
	if m.tries[name] == 1 && spec.Prompt != "one" {
		return takes, jobs.Failure(errors.New("not this time"))
	}
	m.done[name] = true
	return takes, jobs.Result{Status: jobs.Completed}
}

func (m *model) act() {
	roll := m.random.IntN(20)
	planning := m.deputy.leaving(m.handsOff && m.random.IntN(4) == 0, m.planning(m.upTo(80*time.Millisecond)))
	if roll < 2 || len(m.ids) == 0 {
		id := fmt.Sprint("wf_", len(m.ids))
		m.ids = append(m.ids, id)
		m.calls.Go(func() { m.beginOnce(id, planning) })
		return
	}
	id := m.recent()
	switch {
	case roll < 12:
		m.calls.Go(func() { m.beginOnce(id, planning) })
	case roll < 14:
		m.calls.Go(func() { m.stop(id) })
	case roll < 15:
		m.calls.Go(m.prune)
	case roll < 16: // another laptop's, which knows nothing of these runs
		m.calls.Go(func() { _, _ = m.computer.Prune(m.life, jobs.Prune{}) })
	case roll < 17:
		m.restart()
	default:
		m.check(id)
	}
}

func (m *model) recent() string { return m.ids[max(len(m.ids)-1-m.random.IntN(3), 0)] }

func (m *model) actOnTheDeputy() {
	id, takes := m.recent(), m.upTo(40*time.Millisecond)
	switch roll := m.random.IntN(20); {
	case roll < 4:
		m.calls.Go(func() { m.handOff(id, m.deputy.handingOff(takes, nil)) })
	case roll < 6:
		m.calls.Go(func() { m.handOff(id, m.deputy.handingOff(takes, errRefused)) })
	case roll < 8:
		m.deputy.cut(2 * takes)
	case roll < 9:
		m.deputy.restart()
	case roll < 11:
		m.calls.Go(func() { _ = m.group.Refresh(m.life, id, 0, nil) })
	}
}

func (m *model) handOff(id string, planning HandingOff) {
	run, own := m.group.Running(id).(*Run)
	if !own {
		return
	}
	_, err := m.group.HandOff(m.life, run, planning)
	m.locked(func() {
		switch {
		case err == nil:
			m.seen["handed off under way"]++
		case errors.Is(err, errRefused):
			m.seen["kept after a refusal"]++
		case !errors.Is(err, ErrMovedOn) && !errors.Is(err, errStopped) && m.life.Err() == nil:
			m.Errorf("handing %s off: %v", id, err)
		}
	})
}

func (m *model) beginOnce(id string, planning Planning) {
	_, err := m.group.Begin(m.life, id, "", planning)
	m.locked(func() {
		switch {
		case err == nil && m.cancelled[id]:
			m.Errorf("%s began after it was cancelled", id)
		case errors.Is(err, errStopped):
			m.seen["called off"]++
		case errors.Is(err, ErrRunning):
			m.seen["followed"]++
		case err != nil && !errors.Is(err, errRefused) && m.life.Err() == nil:
			m.Errorf("beginning %s: %v", id, err)
		}
	})
}

func (m *model) stop(id string) {
	err := m.group.Stop(m.life, id, false, nil)
	if err != nil {
		if m.life.Err() == nil && jobs.CodeOf(err) != jobs.CodeNotFound && !handoff.Cut(err) {
			m.Errorf("stopping %s: %v", id, err)
		}
		return
	}
	rec, err := m.group.Record(id)
	m.locked(func() {
		m.promised[id] = m.promised[id] || rec.StopRequested
		m.cancelled[id] = m.cancelled[id] || rec.Status == api.Cancelled
		if err != nil || rec.Status == api.Paused {
			m.Errorf("the stop of %s left it %s: %v", id, rec.Status, err)
		}
	})
}

func (m *model) prune() {
	remove := m.computer.Prune
	if m.handsOff {
		remove = m.deputy.prune
	}
	left, err := m.group.Prune(m.life, box, jobs.Prune{Remove: true}, remove)
	if err != nil && m.life.Err() == nil && !handoff.Cut(err) {
		m.Errorf("pruning: %v", err)
	}
	for _, removed := range left {
		if rec, _ := m.group.Record(removed.Run); err == nil && rec.ID != "" && !rec.Pruned {
			m.Errorf("%s was pruned, and is not marked", rec.ID)
		}
	}
}

// check holds a run's state, at any moment, to what is known of it.
func (m *model) check(id string) snapshot.State {
	synctest.Wait()
	state, err := m.group.State(id)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return state
	}
	m.must(err)
	// A copy may be behind the run, and a stop may reach a deputy after the run has failed.
	there := state.Handover != nil
	unfinished := state.Status == api.Paused || (state.Status == api.Running && !there)
	outran := state.Status == api.Running || state.Status == api.Completed
	m.computer.mu.Lock()
	defer m.computer.mu.Unlock()
	switch {
	case m.cancelled[id] && state.Status != api.Cancelled:
		m.Errorf("%s was cancelled, and is %s", id, state.Status)
	case m.promised[id] && !state.StopRequested && !outran && !there:
		m.Errorf("%s lost its stop, and is %s", id, state.Status)
	case state.Status == api.Paused && there && state.Handover.Stop:
		m.Errorf("%s is paused, with a stop that nobody delivers", id)
	case unfinished && !m.computer.folders[id]:
		m.Errorf("%s is %s, and its folder was pruned", id, state.Status)
	case !slices.Equal(texts(state.Log), stepNames[:len(state.Steps)]):
		m.Errorf("%s has the log %q and the steps %+v", id, texts(state.Log), state.Steps)
	case state.Status == api.Completed && !m.done[id+" three"]:
		m.Errorf("%s completed without its last step", id)
	}
	m.seen[string(state.Status)]++
	if there {
		m.seen[string(state.Status)+" there"]++
	}
	if state.Pruned {
		m.seen["pruned"]++
	}
	return state
}

func outline(state snapshot.State) string {
	text := fmt.Sprint(state.Status, " in epoch ", state.Epoch, texts(state.Log))
	for _, job := range state.Jobs {
		text += fmt.Sprint(" ", job.ID, ":", job.Status)
	}
	return text
}

// settle lets everything end. Then a prune must leave exactly the paused runs, and
// the laptop's copy of a handed-off one must be what its deputy has.
func (m *model) settle() {
	m.calls.Wait()
	time.Sleep(time.Minute)
	m.prune()
	if busy := slices.Concat(m.group.Busy(), m.deputy.group.Busy()); len(busy) > 0 {
		m.Errorf("%q still have their seats", busy)
	}
	for _, id := range m.ids {
		state := m.check(id)
		theirs, err := m.deputy.group.State(id)
		if (err == nil) != (state.Handover != nil) || (err == nil && outline(theirs) != outline(state)) {
			m.Errorf("%s is %q here, and %q at the deputy: %v", id, outline(state), outline(theirs), err)
		}
		paused := state.Status == api.Paused
		m.locked(func() {
			if _, reserved := m.computer.reserved[id]; reserved != paused || m.computer.folders[id] != paused {
				m.Errorf("%s: paused %v, reserved %v, with a folder %v", id, paused, reserved, m.computer.folders[id])
			}
		})
	}
}
