package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/wire"
)

// A step's stdio carries streams. Those that the leader opens begin with one of
// these bytes. Each that a worker opens is a hold: see holds.go.
const (
	streamJoin  byte = 'J' // terms, answered by a capacity
	streamOrder byte = 'O' // an order, answered by a progress at the claim and at the end
	streamCall  byte = 'C' // a session of package wire
)

// Silence is counted in ticks and not on a clock, so that Slurm may suspend all nodes together.
const (
	// doubtTicks of silence keep new jobs off a node.
	doubtTicks = 3
	// silentTicks of silence make either end give the other up. A worker then ends with its jobs.
	silentTicks = 60
)

var (
	errCut    = errors.New("the link to a node of the allocation was cut")
	errSilent = errors.New("it stopped answering")
)

// terms are what a worker needs to know before its first job.
type terms struct {
	// Env has Slurm's variables, as the batch script got them.
	Env  []string      `json:"env"`
	Tick time.Duration `json:"tick"`
}

// order has a worker start a job.
type order struct {
	Job  string       `json:"job"`
	Spec jobs.Spec    `json:"spec"`
	Told []jobs.Event `json:"told,omitempty"`
}

// progress says that a job is claimed, or else that it has ended or could not start.
type progress struct {
	Claimed bool        `json:"claimed,omitempty"`
	Error   *jobs.Error `json:"error,omitempty"`
}

// link is either end of a step's stdio.
type link struct {
	mux   *yamux.Session
	heard atomic.Bool
}

// newLink takes yamux.Client for the leader's end, and yamux.Server for a worker's.
func newLink(conn io.ReadWriteCloser, end func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (l *link, err error) {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// Only watch gives a link up.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = 24 * time.Hour
	l = &link{}
	l.mux, err = end(listening{conn, &l.heard}, config)
	return l, err
}

// listening notes that bytes have come.
type listening struct {
	io.ReadWriteCloser
	heard *atomic.Bool
}

func (l listening) Read(p []byte) (int, error) {
	n, err := l.ReadWriteCloser.Read(p)
	l.heard.Store(true)
	return n, err
}

// watch tells onTick for how many ticks the other end has been silent, until that is too long or the link or ctx ends.
func (l *link) watch(ctx context.Context, tick time.Duration, onTick func(quiet int)) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for quiet := 0; quiet < silentTicks; {
		select {
		case <-ticker.C:
		case <-l.mux.CloseChan():
			return errCut
		case <-ctx.Done():
			return errCut
		}
		quiet++
		if l.heard.Swap(false) {
			quiet = 0
		}
		onTick(quiet)
	}
	return errSilent
}

// stream is one whose Close also ends a read that is under way.
type stream struct{ net.Conn }

func (s stream) Close() error {
	_ = s.SetDeadline(time.Now())
	return s.Conn.Close()
}

// open starts a stream with its kind, and with request unless that is nil.
func (l *link) open(kind byte, request any) (stream, error) {
	conn, err := l.mux.Open()
	if err != nil {
		return stream{}, errCut
	}
	_, err = conn.Write([]byte{kind})
	if err == nil && request != nil {
		err = json.NewEncoder(conn).Encode(request)
	}
	if err != nil {
		return stream{}, l.broken()
	}
	return stream{conn}, nil
}

// broken ends a link on which a stream has failed, since nothing is known of the other end's jobs from then on.
func (l *link) broken() error {
	_ = l.mux.Close()
	return errCut
}

// join gives a worker its terms.
func (l *link) join(t terms) (c capacity, err error) {
	s, err := l.open(streamJoin, t)
	if err != nil {
		return c, err
	}
	defer s.Close()
	err = json.NewDecoder(s).Decode(&c)
	return c, err
}

// carry is host.Host's Carry on the worker.
func (l *link) carry(o order, claimed func()) error {
	s, err := l.open(streamOrder, o)
	if err != nil {
		return err
	}
	defer s.Close()
	replies := json.NewDecoder(s)
	for {
		var p progress
		switch err := replies.Decode(&p); {
		case err != nil:
			return l.broken()
		case p.Error != nil:
			return p.Error
		case !p.Claimed:
			return nil
		}
		claimed()
	}
}

// call makes a call on the worker, in a session of its own. A session ends when any of its
// calls is cut, so a shared one would fail them all whenever a controller's link drops.
func (l *link) call(ctx context.Context, do func(agent) error) error {
	s, err := l.open(streamCall, nil)
	if err != nil {
		return err
	}
	session, err := wire.Open(ctx, s)
	if err == nil {
		err = do(session.Host().(agent))
		_ = session.Close()
	}
	if err != nil && l.mux.IsClosed() {
		return errCut
	}
	return err
}
