package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/hashicorp/yamux"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/transport/wire"
)

// ErrLeaderLost is how Work ends once it has joined.
var ErrLeaderLost = errors.New("the first node has hung up, or is out of reach")

// Work is the agent on a node other than the leader's, until the leader hangs up or
// falls silent. The process must then exit or exec at once, which ends its jobs'
// commands. It must save nothing more: the leader may have given its jobs up, and
// their journals and worktrees to others.
func Work(stdio io.ReadWriteCloser, marker string, newHost func() (*host.Host, error)) error {
	if _, err := fmt.Fprintln(stdio, marker); err != nil {
		return err
	}
	l, err := newLink(stdio, yamux.Server)
	if err != nil {
		return err
	}
	first, err := l.mux.Accept()
	if err != nil {
		return err
	}
	var t terms
	if _, err := readKind(first); err != nil {
		return err
	}
	if err := json.NewDecoder(first).Decode(&t); err != nil {
		return err
	}
	adopt(t.Env)
	h, err := newHost()
	if err != nil {
		return err
	}
	h.Allot(granted(os.Environ()))
	h.DeferTo(l.ask)
	if err := json.NewEncoder(first).Encode(measure(context.Background(), h, os.Environ())); err != nil {
		return err
	}
	_ = first.Close()
	go l.serve(h)
	_ = l.watch(context.Background(), t.Tick, func(int) {})
	return ErrLeaderLost
}

func readKind(r io.Reader) (byte, error) {
	var kind [1]byte
	_, err := io.ReadFull(r, kind[:])
	return kind[0], err
}

func (l *link) serve(h *host.Host) {
	for {
		conn, err := l.mux.Accept()
		if err != nil {
			return
		}
		go func(s stream) {
			defer s.Close()
			switch kind, _ := readKind(s); kind {
			case streamOrder:
				obey(h, s)
			case streamCall:
				_ = wire.Serve(context.Background(), s, h)
			}
		}(stream{conn})
	}
}

func obey(h *host.Host, s stream) {
	var o order
	replies := json.NewEncoder(s)
	err := json.NewDecoder(s).Decode(&o)
	if err == nil {
		err = h.Carry(context.Background(), o.Job, o.Spec, o.Told, func() { _ = replies.Encode(progress{Claimed: true}) })
	}
	_ = replies.Encode(progress{Error: jobs.AsError(err)})
}

// measure finds what Slurm gave on this node, whose variables are env.
func measure(ctx context.Context, h *host.Host, env []string) capacity {
	cpus, _ := strconv.Atoi(environ.Parse(env)["SLURM_CPUS_ON_NODE"])
	c := capacity{CPUs: max(cpus, 1)}
	if own, err := h.OwnGPUs(ctx, jobs.Env{}); err == nil {
		c.GPUs = own.Most
	}
	return c
}
