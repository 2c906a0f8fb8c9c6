package transport

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/deploy"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/wire"
)

const (
	// maxLanes leaves room for the link's other channels among the ten that OpenSSH allows.
	maxLanes = 4
	// laneThreshold is how many bytes must be awaited at once for lanes to be worth opening.
	laneThreshold = 1 << 20
	// laneLinger is how long lanes stay unused, and how long a refusal of them stands.
	laneLinger = 5 * time.Second
)

// Outputs gives out the files that jobs have left. Its calls wait as those of
// Host do, and take no Slurm allocation.
func (l *Link) Outputs() jobs.OutputSource {
	return outputs{OutputSource: l.LoginHost().(jobs.OutputSource), link: l}
}

// outputs reads over a lane whenever one is open.
type outputs struct {
	jobs.OutputSource
	link *Link
}

func (o outputs) ReadOutputs(ctx context.Context, read jobs.OutputRead, buffer []byte) ([]jobs.OutputPart, error) {
	conn, err := o.link.await(ctx, needLoginHost)
	if err != nil {
		return nil, err
	}
	if conn.lanes == nil {
		return o.OutputSource.ReadOutputs(ctx, read, buffer)
	}
	session, done := conn.lanes.take(len(buffer))
	defer done()
	if session != nil {
		parts, err := session.Host().(jobs.OutputSource).ReadOutputs(ctx, read, buffer)
		if jobs.CodeOf(err) != jobs.CodeUnreachable {
			return parts, err
		}
	}
	return o.OutputSource.ReadOutputs(ctx, read, buffer)
}

// lanes are further channels of one SSH connection, for bulk data. A channel
// carries 2 MiB in a round trip, so several are faster than one, and they
// leave the first one's window free for a cancel.
type lanes struct {
	dial func() (*wire.Session, error)

	mu      sync.Mutex
	open    []*lane
	awaited int
	// tried is set from when lanes are dialled until they are closed. Those that
	// the server refuses are done without.
	tried bool
	idle  *time.Timer
}

type lane struct {
	session *wire.Session
	awaited int
}

// newLanes runs the agent of that build on each lane, apart from the daemon.
func newLanes(conn *remote.Conn, stateDir, build string) *lanes {
	script := deploy.Vars(stateDir, build) + `exec "$agent" lane --state-dir "$state" --marker "$marker"` + "\n"
	return &lanes{dial: func() (*wire.Session, error) { return conn.GreetSpare(context.Background(), script) }}
}

// take returns the session that has the least to deliver, or nil if none is open.
// The caller awaits so many bytes, from there or elsewhere, until it calls done.
func (l *lanes) take(bytes int) (_ *wire.Session, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaited += bytes
	if l.awaited >= laneThreshold && !l.tried {
		l.tried = true
		for range maxLanes {
			go l.add()
		}
	}
	l.open = slices.DeleteFunc(l.open, func(one *lane) bool { return !isOpen(one.session) })
	chosen := &lane{}
	if len(l.open) > 0 {
		chosen = slices.MinFunc(l.open, func(a, b *lane) int { return a.awaited - b.awaited })
	}
	chosen.awaited += bytes
	return chosen.session, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.awaited -= bytes
		chosen.awaited -= bytes
		l.linger()
	}
}

func (l *lanes) add() {
	session, err := l.dial()
	if err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, &lane{session: session})
	l.linger()
}

// linger puts off the closing. It requires l.mu.
func (l *lanes) linger() {
	if l.idle == nil {
		l.idle = time.AfterFunc(laneLinger, l.closeUnused)
	}
	l.idle.Reset(laneLinger)
}

func (l *lanes) closeUnused() {
	var unused []*lane
	l.mu.Lock()
	if l.awaited == 0 {
		unused = l.open
		l.open = nil
		l.tried = false
	}
	l.mu.Unlock()
	for _, one := range unused {
		_ = one.session.Close()
	}
}
