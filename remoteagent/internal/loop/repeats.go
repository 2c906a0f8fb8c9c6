package loop

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

const (
	warnRepeats   = 3
	maxRepeats    = 7
	recalledTurns = 8 // how far back a turn is compared
)

// repeats detects a loop: turn after turn whose calls and results a recent turn
// had too. Running the same test after each new edit is therefore no loop.
type repeats struct {
	recent [][sha256.Size]byte
	streak int
}

// add records a turn, and returns how many in a row have brought nothing new.
func (r *repeats) add(calls []jobs.ToolCall, results []jobs.Message) int {
	hash := sha256.New()
	for i, call := range calls {
		fmt.Fprintf(hash, "%s\x00%s\x00%s\x00", call.Name, call.Arguments, results[i].Text)
	}
	sum := [sha256.Size]byte(hash.Sum(nil))
	if r.streak++; !slices.Contains(r.recent, sum) {
		r.streak = 0
	}
	r.recent = append(r.recent[max(len(r.recent)+1-recalledTurns, 0):], sum)
	return r.streak
}
