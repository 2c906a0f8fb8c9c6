package model

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
)

// A local server works on several requests in one cache of tokens, and when that
// fills it fails them all. So each request waits here, in order, for its share.
const (
	wholeCache = 1 << 20
	// usualReply is the most tokens that a share holds for the reply.
	usualReply = 4096
	// maxCrowdedOut is how often a request may find the cache full before it counts as too long itself.
	maxCrowdedOut = 3
)

// attemptInShare makes one request once the server has room for it.
func (x *exchange) attemptInShare(ctx context.Context, turn jobs.Turn, usage *jobs.Usage) (jobs.Message, time.Duration, error) {
	share := x.shareOf(turn)
	if err := x.cache.Acquire(ctx, share); err != nil {
		return jobs.Message{}, 0, err
	}
	defer x.cache.Release(share)
	return x.attempt(ctx, turn, x.report, usage)
}

func (x *exchange) shareOf(turn jobs.Turn) int64 {
	server := x.serverOf(turn.Model)
	share := int64(1)
	if server.Slots > 0 {
		share = max(wholeCache/int64(server.Slots), 1)
	}
	switch {
	case x.crowdedOut > 0:
		return wholeCache
	case server.Window > 0 && (server.Shared || x.cacheFilled.Load()):
		tokens := history.Size(turn.Conversation)/bytesPerToken + min(server.Window/4, usualReply)
		share = max(share, int64(tokens)*wholeCache/int64(server.Window))
	}
	return min(share, wholeCache)
}

// weighFullCache gives the fault that err counts as. A request that finds the cache full may only have
// been crowded out by others, so it is repeated with the cache to itself. If it keeps happening, it is too long.
func (x *exchange) weighFullCache(f fault, err error) fault {
	if !mentions(err, cacheFull...) {
		return f
	}
	x.cacheFilled.Store(true)
	x.crowdedOut++
	if x.crowdedOut > maxCrowdedOut {
		return faultOverflow
	}
	return f
}
