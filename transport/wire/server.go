package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/packetflow/packetflow/jobs"
)

// Serve answers calls on conn with host, until conn or ctx ends. It closes
// conn, and returns once every call has.
func Serve(ctx context.Context, conn io.ReadWriteCloser, host jobs.Host) error {
	return accept(ctx, conn, func(in *incoming, name method) error { return dispatch(in, name, host) })
}

// accept gives each call on conn to handle.
func accept(ctx context.Context, conn io.ReadWriteCloser, handle func(*incoming, method) error) error {
	mux, err := yamux.Server(gather(conn), muxConfig())
	if err != nil {
		_ = conn.Close()
		return err
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	defer mux.Close()
	for {
		stream, err := mux.AcceptStreamWithContext(ctx)
		if err != nil {
			return nil
		}
		calls.Go(func() {
			defer stream.Close()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
			in := &incoming{ctx: ctx, cancel: cancel, stream: stream}
			name, err := in.readRequest()
			if err == nil {
				err = handle(in, name)
			}
			// A call that ended with the server has no outcome. The client must
			// see a cut and ask again, and not take it for a cancel.
			if err != nil && ctx.Err() == nil {
				_ = writeJSON(stream, frameError, jobs.AsError(err))
			}
		})
	}
}

// incoming is one call being served.
type incoming struct {
	ctx    context.Context
	cancel context.CancelFunc
	stream io.ReadWriteCloser
	params json.RawMessage
}

// awaitHangUp ends the call's context when the client closes its stream.
func (in *incoming) awaitHangUp() {
	_, _ = io.Copy(io.Discard, in.stream)
	in.cancel()
}

// serve answers a call whose request is all that the client sends. The
// call's context ends when the client hangs up.
func serve[Params, Reply any](in *incoming, do func(context.Context, Params) (Reply, error)) error {
	var params Params
	return in.answer(&params, func() (any, error) { return do(in.ctx, params) })
}

// answer decodes the request into params, and then writes the reply that do gives.
// It is not generic, so that the agent has one copy of it.
func (in *incoming) answer(params any, do func() (any, error)) error {
	if err := json.Unmarshal(in.params, params); err != nil {
		return fmt.Errorf("protocol error: %w", err)
	}
	go in.awaitHangUp()
	reply, err := do()
	if err != nil {
		return err
	}
	return writeJSON(in.stream, frameDone, reply)
}

// perform is serve for a call with no reply.
func perform[Params any](in *incoming, do func(context.Context, Params) error) error {
	var params Params
	return in.answer(&params, func() (any, error) { return nothing{}, do(in.ctx, params) })
}

// readRequest reads what opens the call's stream.
func (in *incoming) readRequest() (method, error) {
	f, err := readFrame(in.stream)
	if err != nil {
		return "", err
	}
	req, err := decode[request[json.RawMessage]](f.payload)
	in.params = req.Params
	return req.Method, err
}

func dispatch(in *incoming, name method, host jobs.Host) error {
	switch name {
	case methodHello:
		return serve(in, func(ctx context.Context, peer hello) (hello, error) {
			if err := checkVersion(peer); err != nil {
				return hello{}, err
			}
			agent, err := host.Hello(ctx)
			return hello{Version: version, Agent: agent}, err
		})
	case methodFollow:
		return perform(in, func(ctx context.Context, follow jobs.Follow) error {
			return host.Follow(ctx, follow, func(events []jobs.Event) error {
				return writeJSON(in.stream, frameItem, events)
			})
		})
	case methodAnswer:
		return perform(in, func(ctx context.Context, p answerParams) error { return host.Answer(ctx, p.Job, p.Answer) })
	case methodCancel:
		return perform(in, host.Cancel)
	case methodRelease:
		return perform(in, host.Release)
	case methodInspect:
		return serve(in, host.Inspect)
	case methodRead:
		return serve(in, host.Read)
	case methodInstallDeputy, methodDialDeputy:
		return dispatchDeputies(in, name, host)
	case methodListOutputs, methodReadOutputs, methodMarkOutputsFetched:
		return dispatchOutputs(in, name, host)
	case methodSalvage:
		return dispatchSalvage(in, host)
	case methodCombine:
		return dispatchCombine(in, host)
	case methodShell:
		return dispatchShell(in, host)
	case methodSteer:
		return dispatchSteer(in, host)
	case methodReserve, methodUnreserve, methodReservations:
		return dispatchReserver(in, name, host)
	}
	return dispatchRepos(in, name, host)
}
