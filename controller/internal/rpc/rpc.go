// Package rpc carries one call on one connection between a client and the
// controller, as a series of JSON values.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Method is a call that takes Params, may stream Items, and ends in Reply.
type Method[Params, Item, Reply any] struct{ name string }

// Named is a method of another protocol than that of package client.
func Named[Params, Item, Reply any](name string) Method[Params, Item, Reply] {
	return Method[Params, Item, Reply]{name}
}

// None stands where a method has no params, items or reply.
type None struct{}

// Caller is who makes a call. The controller keeps it in memory only.
type Caller struct {
	Dir string   `json:"dir"`
	Env []string `json:"env"`
	// Build and Stamp describe the caller's executable: see Replaces.
	Build int64     `json:"build"`
	Stamp api.Stamp `json:"stamp,omitzero"`
	// Computer is that of a remote session, which every call inherits. Its JSON name, and that of Session, are
	// those of the first release.
	Computer string `json:"session,omitempty"`
	// Session names the caller's session, whose inline scripts are kept together.
	Session string `json:"id,omitempty"`
	// Attended says that a person can answer prompts and questions.
	Attended bool `json:"attended,omitempty"`
}

type request struct {
	Method string          `json:"method"`
	Caller Caller          `json:"caller"`
	Params json.RawMessage `json:"params"`
}

// message is what the controller sends. One field is set.
type message struct {
	Item     json.RawMessage `json:"item,omitempty"`
	Notice   string          `json:"notice,omitempty"`
	Prompt   *api.Prompt     `json:"prompt,omitempty"`
	Reply    json.RawMessage `json:"reply,omitempty"`
	Error    *jobs.Error     `json:"error,omitempty"`
	Replaced bool            `json:"replaced,omitempty"`
	// Yield comes with Replaced, unless the caller's build is the newer one.
	Yield bool `json:"yield,omitempty"`
}

// clientMessage is what a client sends after its request: input for a shell, or else the answer to a prompt.
type clientMessage struct {
	Input *jobs.ShellInput `json:"input,omitempty"`

	Text  string      `json:"text"`
	Error *jobs.Error `json:"error,omitempty"`
}

var (
	// ErrGone means that the controller went away during the call.
	ErrGone = errors.New("the controller went away")
	// ErrReplaced means that the controller did not take the call, because it
	// is making way for a newer build.
	ErrReplaced = errors.New("the controller is being replaced")
	// ErrYield is an ErrReplaced for a caller whose build is no newer, and which
	// should let another start the next controller.
	ErrYield = fmt.Errorf("%w by another's build", ErrReplaced)
)

// Handlers receive what the controller sends during a call. Any may be nil.
type Handlers[Item any] struct {
	Item   func(Item) error
	Notice func(string)
	Prompt func(context.Context, api.Prompt) (string, error)
	// Linger is how long to wait, once the context has ended, for the handler to
	// wind up. If that succeeds all the same, the call returns its reply.
	Linger time.Duration
	// Input goes the other way, to the handler's Peer.
	Input <-chan jobs.ShellInput
}

// hangUp ends the handler's context, and leaves its last message linger to arrive.
func hangUp(conn net.Conn, linger time.Duration) {
	half, ok := conn.(interface{ CloseWrite() error })
	if !ok || linger == 0 || half.CloseWrite() != nil || conn.SetReadDeadline(time.Now().Add(linger)) != nil {
		_ = conn.Close()
	}
}

// Call makes the call on conn, and closes it.
func (m Method[Params, Item, Reply]) Call(
	ctx context.Context, conn net.Conn, caller Caller, params Params, on Handlers[Item],
) (reply Reply, err error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { hangUp(conn, on.Linger) })()
	broken := func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w: %w", ErrGone, err)
	}

	raw, err := json.Marshal(params)
	if err != nil {
		return reply, err
	}
	out, in := json.NewEncoder(conn), json.NewDecoder(conn)
	if err := out.Encode(request{Method: m.name, Caller: caller, Params: raw}); err != nil {
		return reply, broken(err)
	}
	if on.Input != nil {
		sending, stop := context.WithCancel(ctx)
		defer stop()
		go sendInput(sending, conn, on.Input)
	}
	for {
		var msg message
		if err := in.Decode(&msg); err != nil {
			return reply, broken(err)
		}
		switch {
		case msg.Yield:
			return reply, ErrYield
		case msg.Replaced:
			return reply, ErrReplaced
		case msg.Error != nil && ctx.Err() != nil:
			return reply, context.Cause(ctx)
		case msg.Error != nil:
			return reply, msg.Error
		case msg.Reply != nil:
			err = json.Unmarshal(msg.Reply, &reply)
			return reply, err
		case msg.Notice != "" && on.Notice != nil:
			on.Notice(msg.Notice)
		case msg.Prompt != nil && on.Prompt != nil:
			text, err := on.Prompt(ctx, *msg.Prompt)
			if err := out.Encode(clientMessage{Text: text, Error: jobs.AsError(err)}); err != nil {
				return reply, broken(err)
			}
		case msg.Item != nil && on.Item != nil:
			var item Item
			if err := json.Unmarshal(msg.Item, &item); err != nil {
				return reply, err
			}
			if err := on.Item(item); err != nil {
				return reply, err
			}
		}
	}
}
