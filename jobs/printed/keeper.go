package printed

import (
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// keptHead is the start of the output, which stays for good.
	keptHead = 1 << 20
	// What follows it is cut back to its last keptTail whenever it has grown past maxTail.
	keptTail = 4 << 20
	maxTail  = 7 << 20
	// maxLive is the size past which all but the latest EventLive are dropped.
	maxLive = 512 << 10
	// eventCost is about what an event takes besides its text, so that a trickle is bounded too.
	eventCost = 100
)

// Cost is the room that an event counts for. It is zero for all but those that a Keeper may drop.
func Cost(e jobs.Event) int64 {
	if e.Kind != jobs.EventOutput && e.Kind != jobs.EventLive {
		return 0
	}
	return int64(len(e.Text)) + eventCost
}

// Keeper bounds one job's events wherever they are kept, however long it prints.
// The zero Keeper is ready to use.
type Keeper struct {
	head       int64
	tail, live queue
}

// Add takes the next event. It returns, in order, the numbers of the earlier ones
// that are to be dropped now, and their Cost.
func (k *Keeper) Add(e jobs.Event) (dropped []uint64, freed int64) {
	cost := Cost(e)
	switch {
	case cost == 0:
		return nil, 0
	case e.Kind == jobs.EventLive:
		return k.live.add(kept{e.Seq, cost}, maxLive, 0)
	case k.head < keptHead:
		k.head += cost
		return nil, 0
	}
	return k.tail.add(kept{e.Seq, cost}, maxTail, keptTail)
}

type kept struct {
	seq  uint64
	cost int64
}

type queue struct {
	events []kept
	cost   int64
}

// add drops the oldest events once the queue is over limit, as long as it keeps least, and never the new one.
func (q *queue) add(event kept, limit, least int64) (dropped []uint64, freed int64) {
	q.events = append(q.events, event)
	q.cost += event.cost
	if q.cost <= limit {
		return nil, 0
	}
	for _, old := range q.events[:len(q.events)-1] {
		if q.cost-freed-old.cost < least {
			break
		}
		dropped = append(dropped, old.seq)
		freed += old.cost
	}
	q.events = slices.Clone(q.events[len(dropped):])
	q.cost -= freed
	return dropped, freed
}
