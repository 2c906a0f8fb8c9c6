package codingagent

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
)

const (
	rpcVersion        = "2.0"
	rpcMethodNotFound = -32601
)

// rpcMessage is any JSON-RPC 2.0 message that arrives.
type rpcMessage struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *rpcError
}

// rpcOut is any JSON-RPC 2.0 message that is sent.
type rpcOut struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *rpcError) Error() string {
	if e.Data == nil {
		return e.Message
	}
	return fmt.Sprintf("%s %s", e.Message, e.Data)
}

// answer is the response to a request. A nil result means an unknown method.
func (m rpcMessage) answer(result any) rpcOut {
	out := rpcOut{Version: rpcVersion, ID: m.ID, Result: result}
	if result == nil {
		out.Error = &rpcError{Code: rpcMethodNotFound, Message: "packetflow does not serve " + m.Method}
	}
	return out
}

// rpc is the client's end of a JSON-RPC connection, with one call at a time.
type rpc struct {
	*process
	calls int
	// handle takes each request and notification. An error ends the call.
	handle func(ctx context.Context, m rpcMessage) (result any, err error)
}

// call sends a request, and handles whatever else arrives until its response does. A nil result discards that.
func (r *rpc) call(ctx context.Context, method string, params, result any) error {
	r.calls++
	id := strconv.Itoa(r.calls)
	r.send(rpcOut{Version: rpcVersion, ID: json.RawMessage(id), Method: method, Params: params})
	for {
		m, err := r.next(ctx)
		switch {
		case err != nil:
			return err
		case m.Method != "" || string(m.ID) != id:
			continue // it is not the response
		case m.Error != nil:
			return m.Error
		default:
			decode(m.Result, result)
			return nil
		}
	}
}

// next receives a message, and has it handled unless it is a response.
func (r *rpc) next(ctx context.Context) (m rpcMessage, err error) {
	err = r.receive(&m)
	if err != nil || m.Method == "" {
		return m, err
	}
	var result any
	if r.handle != nil {
		result, err = r.handle(ctx, m)
	}
	if err == nil && m.ID != nil {
		r.send(m.answer(result))
	}
	return m, err
}

// identity is how we introduce ourselves, in all three protocols.
const identity = `{"name":"packetflow","version":"1"}`
