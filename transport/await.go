package transport

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/wire"
)

// need is how much of a computer a call takes. Only Slurm makes a difference,
// where a stand-in on the login host serves while the agent cannot.
type need int

const (
	// needAgent is the agent that runs jobs, even if that takes an allocation.
	needAgent need = iota
	// needJournals is also met by a stand-in, once no job can still be running.
	needJournals
	// needFiles is met by any stand-in.
	needFiles
	// needLoginHost is met only by the agent on the host that the link logs in to.
	needLoginHost
)

func (l *Link) client(n need) jobs.Host {
	return wire.NewClient(func(ctx context.Context) (*wire.Session, error) {
		conn, err := l.await(ctx, n)
		if err != nil {
			return nil, err
		}
		return conn.session, nil
	})
}

// serving returns the live connection that meets n, or nil. It requires l.mu.
func (l *Link) serving(n need) *connection {
	switch {
	case l.conn.alive() && (n != needLoginHost || l.conn.standIn == nil):
		return l.conn
	case l.conn.alive() && l.conn.standIn.alive():
		return l.conn.standIn
	case l.conn.alive():
		go l.conn.session.Close() // connecting again brings a new stand-in
	case l.standIn.alive() && (n >= needFiles || n == needJournals && l.vacant):
		return l.standIn
	}
	return nil
}

// await returns a live connection that meets n.
func (l *Link) await(ctx context.Context, n need) (*connection, error) {
	var earlier *jobs.Error
	for first := true; ; first = false {
		l.mu.Lock()
		conn, refusal, changed := l.serving(n), l.refusal, l.changed
		l.touch()
		l.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case l.ctx.Err() != nil:
			return nil, l.closed()
		case conn != nil:
			return conn, nil
		case first: // only a refusal that comes later is this call's
			earlier = refusal
			l.update(func() { l.waiting[n]++ })
			defer l.update(func() { l.waiting[n]-- })
		case refusal != earlier && n == needAgent:
			return nil, refusal
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-l.ctx.Done():
		}
	}
}
