package main

// The faults of the fault test.

import (
	"slices"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// fault is one kind of fault. inject reports false if there was nothing to hit.
type fault struct {
	name   string
	copies int
	inject func(*ordeal) bool
}

// faults is the deck, which is shuffled and dealt to its end again and again.
var faults = []fault{
	{"cut", 2, (*ordeal).cut},
	{"cut at a byte", 4, (*ordeal).cutAtAByte},
	{"black hole", 3, (*ordeal).blackHole},
	{"controller killed", 4, (*ordeal).kill},
	{"deputy killed", 3, (*ordeal).killDeputy},
	{"controller frozen", 3, (*ordeal).freeze},
	{"disk full", 3, (*ordeal).fillDisk},
	{"stop", 1, (*ordeal).stopOne},
	{"resume", 2, (*ordeal).resumeOne},
	{"prune", 2, (*ordeal).prune},
	{"hand-off", 2, (*ordeal).handOffOne},
}

// saboteur is the state of the faults.
type saboteur struct {
	deck     []fault
	ambushes map[route][]ambush
	kinds    map[string]int
	// total counts the faults, and handed those that hit a hand-off or a handed-off run.
	total, handed int

	// These faults last a while, and others strike meanwhile.
	silent, frozen, full spell
	frozenPID            int
}

// spell is a fault that lasts. It is on while it has an end.
type spell struct {
	until time.Time
	end   func()
}

func (s *spell) on() bool { return s.end != nil }

func (s *spell) lift() {
	if end := s.end; end != nil {
		s.end = nil
		end()
	}
}

// endSpells ends the faults that are due by now.
func (o *ordeal) endSpells(now time.Time) {
	for _, s := range []*spell{&o.silent, &o.frozen, &o.full} {
		if now.After(s.until) {
			s.lift()
		}
	}
}

// relent ends every fault.
func (o *ordeal) relent() {
	o.endSpells(time.Now().Add(time.Hour))
	o.w.Link.Restore()
}

// strike injects the next fault of the deck, and reports whether it hit.
func (o *ordeal) strike() bool {
	if o.outlasting() {
		return false
	}
	if len(o.deck) == 0 {
		for _, f := range faults {
			o.deck = append(o.deck, slices.Repeat([]fault{f}, f.copies)...)
		}
		o.random.Shuffle(len(o.deck), func(i, j int) { o.deck[i], o.deck[j] = o.deck[j], o.deck[i] })
	}
	f := o.deck[0]
	o.deck = o.deck[1:]
	given := len(o.errands)
	if !f.inject(o) {
		return false
	}
	targets := o.subjects
	if len(o.errands) > given && o.errands[given].subject != nil {
		targets = []*subject{o.errands[given].subject}
	}
	effects := o.effectsByTag()
	o.count(f.name, slices.ContainsFunc(targets, func(s *subject) bool {
		return s.handed && !s.over && !s.stopConfirmed && !slices.Contains(effects[s.tag], "last")
	}))
	return true
}

func (o *ordeal) count(kind string, handed bool) {
	o.kinds[kind]++
	o.total++
	if handed {
		o.handed++
	}
}

const (
	shortSpell = 500 * time.Millisecond
	// longSpell is more than the link's heartbeat waits for.
	longSpell = 16 * time.Second
)

// ending is when a spell of this kind ends. Every 25th is a long one, which the short form never reaches.
func (o *ordeal) ending(kind string) time.Time {
	if *faultCount >= 100 && o.kinds[kind]%25 == 12 {
		o.tally["long "+kind]++
		return time.Now().Add(longSpell)
	}
	return time.Now().Add(o.upTo(shortSpell))
}

// outlasting reports whether a long spell is on. Another fault would cut it short, or hit nothing.
func (o *ordeal) outlasting() bool {
	long := func(s spell) bool { return s.on() && time.Until(s.until) > shortSpell }
	return long(o.silent) || long(o.frozen)
}

func (o *ordeal) cut() bool {
	o.w.Link.Cut()
	return true
}

// cutAtAByte cuts within the next spawn, answer or result.
func (o *ordeal) cutAtAByte() bool {
	if o.silent.on() {
		return false // its end would call this cut off
	}
	o.w.Link.CutAfter(o.random.Int64N(3000))
	return true
}

func (o *ordeal) blackHole() bool {
	if o.silent.on() {
		return false
	}
	link, lost := o.w.Link, o.random.IntN(2) == 0
	link.Blackhole()
	o.silent = spell{o.ending("black hole"), func() {
		if lost {
			link.Cut() // what was held up never arrives
		}
		link.Restore()
	}}
	return true
}

// controllerPID is zero between a controller's death and the next one's start.
func (o *ordeal) controllerPID() int {
	if o.frozen.on() {
		return o.frozenPID
	}
	return world.JSON[api.Controller](o.w, "controller", "status").PID
}

func (o *ordeal) kill() bool {
	pid := o.controllerPID()
	if pid == 0 {
		return false
	}
	killAndWait(o.T, o.w, pid, syscall.SIGKILL)
	o.frozen = spell{}
	for _, e := range o.errands {
		e.sawKill = true
	}
	return true
}

func (o *ordeal) freeze() bool {
	pid := o.controllerPID()
	if pid == 0 || o.frozen.on() {
		return false
	}
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	o.frozenPID = pid
	o.frozen = spell{o.ending("controller frozen"), func() { _ = syscall.Kill(pid, syscall.SIGCONT) }}
	return true
}

// fillDisk leaves state.db only the pages that it has to spare, so a run is held up by its next few writes.
func (o *ordeal) fillDisk() bool {
	if o.full.on() {
		return false
	}
	o.w.Disk.Fill()
	o.full = spell{time.Now().Add(o.upTo(2 * shortSpell)), func() {
		defer o.w.Disk.Free()
		if o.frozen.on() || o.Failed() {
			return
		}
		runs := world.JSON[[]api.RunSummary](o.w, "workflows", "runs", "--limit", "4")
		if slices.ContainsFunc(runs, func(run api.RunSummary) bool { return run.WaitingOn == api.OnDisk }) {
			o.tally["full disks seen to hold a run up"]++
		}
	}}
	for _, e := range o.errands {
		e.sawFullDisk = true
	}
	return true
}
