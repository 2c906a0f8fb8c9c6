// Package snapshot is a run at one time, whichever controller drives it.
package snapshot

import (
	"cmp"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/placement"
)

// State is all that is known of a run.
type State struct {
	store.Run
	Steps []store.Step
	Log   []store.Line
	Jobs  []store.Job
	// Holdup and Questions are a running run's.
	Holdup    Holdup
	Questions []api.Question
	// Whole says that Log and Jobs are all there is, and not the changes after a Cursor.
	Whole bool
	// Stale says that the run's deputy cannot be heard, so this is the run as it was at Handover.Seen.
	Stale bool
}

// Holdup is what keeps a running run from making progress, apart from its own work: a link that is down, a login,
// a key, a permission, Slurm's queue or a full disk. On is empty if nothing does.
type Holdup struct {
	On api.Waiting `json:"on,omitempty"`
	// Detail says more, in words for the user.
	Detail string `json:"detail,omitempty"`
}

// OfLink is the holdup of a link that is down, if it is.
func OfLink(link placement.State) Holdup {
	switch link.Phase {
	case placement.PhaseConnecting, placement.PhaseReconnecting:
		return Holdup{api.OnLink, link.Detail}
	case placement.PhaseNeedsLogin:
		return Holdup{api.OnLogin, link.Detail}
	case placement.PhaseQueued:
		return Holdup{api.OnAllocation, link.Detail}
	case placement.PhaseIdle, placement.PhaseUp:
	}
	return Holdup{}
}

// Cursor is how much of a run a watcher has seen. The zero value is nothing.
type Cursor struct {
	// Source is a random name of the Run or Stub that gave the numbers out. To any other, as after a restart, they
	// mean nothing.
	Source string `json:"source,omitempty"`
	Jobs   uint64 `json:"jobs,omitempty"`
	Log    uint64 `json:"log,omitempty"`
}

// For returns the cursor if source gave it out. Otherwise it returns that source's start, and whole says that the
// watcher must be sent everything.
func (c Cursor) For(source string) (_ Cursor, whole bool) {
	if c.Source == source {
		return c, false
	}
	return Cursor{Source: source}, true
}

// LinesAfter copies the part of a log that follows a line's number.
func LinesAfter(log []store.Line, seq uint64) []store.Line {
	first, _ := slices.BinarySearchFunc(log, seq+1, func(line store.Line, seq uint64) int { return cmp.Compare(line.Seq, seq) })
	return slices.Clone(log[first:])
}

// Load reads a run as it is stored.
func Load(db *store.Store, id string) (state State, err error) {
	state.Whole = true
	state.Run, err = db.Run(id)
	if err == nil {
		state.Jobs, err = db.Jobs(id)
	}
	if err == nil {
		state.Steps, err = db.Steps(id)
	}
	if err == nil {
		state.Log, err = db.Log(id)
	}
	return state, err
}
