package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Peer is the client of one call, as a handler sees it.
type Peer struct {
	Caller

	sending sync.Mutex
	out     *json.Encoder
	noticed atomic.Value
	asking  sync.Mutex
	answers chan clientMessage
	input   chan jobs.ShellInput
}

func (p *Peer) send(msg message) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	return p.out.Encode(msg)
}

// Notice tells the user what the call is waiting for: once, though several of
// its parts may be waiting for the same thing.
func (p *Peer) Notice(text string) {
	if p.noticed.Swap(text) != text {
		_ = p.send(message{Notice: text})
	}
}

// Ask puts a prompt to the user. The caller must be Attended.
func (p *Peer) Ask(ctx context.Context, prompt api.Prompt) (string, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	if err := p.send(message{Prompt: &prompt}); err != nil {
		return "", err
	}
	select {
	case answer, ok := <-p.answers:
		if !ok {
			return "", context.Canceled
		}
		if answer.Error != nil {
			return "", answer.Error
		}
		return answer.Text, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

type handler func(context.Context, *Peer, json.RawMessage) (json.RawMessage, error)

// contained makes an error of a panic, so that one call's bug ends no run.
func (h handler) contained(ctx context.Context, peer *Peer, req request) (reply json.RawMessage, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			log.Printf("panic in %s: %v\n%s", req.Method, fault, debug.Stack())
			err = fmt.Errorf("packetflow has a bug (%v): please report it, with the stack from the controller's log", fault)
		}
	}()
	return h(ctx, peer, req.Params)
}

// Server routes calls to their handlers.
type Server struct {
	// Build and Stamp are the controller's.
	Build int64
	Stamp api.Stamp
	// Admit sees each caller first. If it reports false, the caller is told
	// that the controller is being replaced.
	Admit    func(Caller) bool
	handlers map[string]handler
}

// Stream registers the handler of a method that streams items.
func (m Method[Params, Item, Reply]) Stream(s *Server, handle func(context.Context, *Peer, Params, func(Item) error) (Reply, error)) {
	if s.handlers == nil {
		s.handlers = map[string]handler{}
	}
	s.handlers[m.name] = func(ctx context.Context, peer *Peer, raw json.RawMessage) (json.RawMessage, error) {
		var params Params
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		reply, err := handle(ctx, peer, params, func(item Item) error {
			raw, err := json.Marshal(item)
			if err != nil {
				return err
			}
			return peer.send(message{Item: raw})
		})
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	}
}

// Handle registers the handler of a method that only replies.
func (m Method[Params, Item, Reply]) Handle(s *Server, handle func(context.Context, *Peer, Params) (Reply, error)) {
	m.Stream(s, func(ctx context.Context, peer *Peer, params Params, _ func(Item) error) (Reply, error) {
		return handle(ctx, peer, params)
	})
}

// Serve answers the one call on conn, and closes it. The handler's context
// ends when the client hangs up. If ctx ends first, the client gets its cause
// when that is a *jobs.Error, and otherwise finds the controller gone.
func (s *Server) Serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })()
	in := json.NewDecoder(conn)
	var req request
	if in.Decode(&req) != nil {
		return
	}
	peer := &Peer{Caller: req.Caller, out: json.NewEncoder(conn), answers: make(chan clientMessage)}
	peer.input = make(chan jobs.ShellInput, inputRoom)
	if !s.Admit(req.Caller) {
		_ = peer.send(message{Replaced: true, Yield: !req.Caller.Replaces(s.Build, s.Stamp)})
		return
	}
	handle, ok := s.handlers[req.Method]
	if !ok {
		_ = peer.send(message{Error: jobs.Errorf(jobs.CodeFailed,
			"the running controller does not know the call %q: run `packetflow controller stop` and try again", req.Method)})
		return
	}

	call, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() {
		defer hangUp()
		peer.readAnswers(call, in)
	}()
	reply, err := handle.contained(call, peer, req)
	switch cause, told := context.Cause(ctx).(*jobs.Error); { //nolint:errorlint // the cause is never wrapped
	case err == nil:
		_ = peer.send(message{Reply: reply})
	case ctx.Err() == nil:
		_ = peer.send(message{Error: jobs.AsError(err)})
	case told:
		_ = peer.send(message{Error: cause})
	}
}

func (p *Peer) readAnswers(ctx context.Context, in *json.Decoder) {
	defer close(p.answers)
	for {
		var answer clientMessage
		if in.Decode(&answer) != nil {
			return
		}
		if answer.Input != nil {
			p.deliver(ctx, *answer.Input)
			continue
		}
		select {
		case p.answers <- answer:
		case <-ctx.Done():
			return
		}
	}
}

// Refuse answers the call on conn with reason, and closes it.
func Refuse(conn net.Conn, reason error) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	var req request
	if json.NewDecoder(conn).Decode(&req) == nil {
		_ = json.NewEncoder(conn).Encode(message{Error: jobs.AsError(reason)})
	}
}
