package host

import (
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/wire"
)

// peerPatience is how long a live daemon may be out of reach, as it is while
// it shuts down, before its jobs count as lost.
const peerPatience = 2 * time.Minute

var errPeerAway = errors.New("the job's daemon does not answer")

// isPeer reports whether a claim is that of another live daemon on this host.
func (h *Host) isPeer(claim journal.Claim) bool {
	return claim.PID != h.self.PID && claim.Birth != "" && process.Birth(claim.PID) == claim.Birth
}

// reach locates a job. If another daemon runs it, reach calls forward on that
// one and returns no location; should it die meanwhile, reach looks again.
func (h *Host) reach(ctx context.Context, id string, claim func() error, forward func(jobs.Host) error) (location, error) {
	for away := time.Duration(0); ; claim = nil {
		found, err := h.locate(id, claim)
		if found.owner == nil {
			return found, err
		}
		if err := h.callPeer(ctx, *found.owner, forward); !errors.Is(err, errPeerAway) {
			return location{}, err
		}
		const pause = 100 * time.Millisecond
		away += pause
		if away > peerPatience {
			return location{}, jobs.Errorf(jobs.CodeLost, "job %s is lost: its agent, process %d, does not answer", id, found.owner.PID)
		}
		select {
		case <-ctx.Done():
			return location{}, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (h *Host) callPeer(ctx context.Context, owner journal.Claim, call func(jobs.Host) error) error {
	if owner.Build == h.self.Build { // it has given up the address that is now ours
		return errPeerAway
	}
	conn, err := daemon.Dial(ctx, Address(h.stateDir, owner.Build))
	if err != nil {
		return errPeerAway
	}
	session, err := wire.Open(ctx, conn)
	if err != nil {
		return errPeerAway
	}
	defer session.Close()
	err = call(session.Host())
	if jobs.CodeOf(err) == jobs.CodeUnreachable {
		return errPeerAway
	}
	return err
}
