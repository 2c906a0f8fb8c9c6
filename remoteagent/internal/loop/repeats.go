package loop

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

const (
	warnRepeats   = 3
	maxRepeats    = 7
	recalledTurns = 8 // how far back a turn is compared
	// pollsPerRepeat is how many turns that wait for something count as one that does not.
	pollsPerRepeat = 10
)

// repeats detects a loop: turn after turn whose calls and results a recent turn
// had too. Running the same test after each new edit is therefore no loop, and a
// wait is one only if nothing comes of it for very long.
type repeats struct {
	recent [][sha256.Size]byte
	streak int // in polls
}

// add records a turn. If that makes one more repeat in a row, it returns how many
// there now are, and otherwise zero.
func (r *repeats) add(calls []jobs.ToolCall, results []jobs.Message) int {
	hash, weight := sha256.New(), pollsPerRepeat
	for i, call := range calls {
		fmt.Fprintf(hash, "%s\x00%s\x00%s\x00", call.Name, call.Arguments, results[i].Text)
		if tools.Polls(call, results[i]) {
			weight = 1
		}
	}
	sum := [sha256.Size]byte(hash.Sum(nil))
	before := r.streak / pollsPerRepeat
	r.streak += weight
	if !slices.Contains(r.recent, sum) {
		r.streak = 0
	}
	r.recent = append(r.recent[max(len(r.recent)+1-recalledTurns, 0):], sum)
	if r.streak/pollsPerRepeat == before {
		return 0
	}
	return r.streak / pollsPerRepeat
}
