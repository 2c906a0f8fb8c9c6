// Package model is a scripted model service on loopback. One script answers
// OpenAI chat, OpenAI Responses and Anthropic Messages alike, and the server
// refuses a malformed conversation as the real services do.
package model

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Request is one request for a reply, whatever its protocol.
type Request struct {
	API    jobs.API
	Model  string
	System string
	// Prompt is the text of the first user message.
	Prompt   string
	Messages []Message
	// Turn counts the assistant messages so far.
	Turn int
	// Results answer the calls of the last assistant message.
	Results []Result
	// Tools are the names of the tools on offer.
	Tools  []string
	Effort string
	Header http.Header
	Body   []byte
	// Context ends when the client hangs up or the server closes. A script
	// that blocks must watch it.
	Context context.Context

	stream bool
}

// WantsSummary reports whether packetflow asks for the summary of a conversation,
// whose record is then in Prompt.
func (r Request) WantsSummary() bool {
	return strings.HasPrefix(r.System, "You summarise a conversation")
}

// Message is one entry of the conversation. Each tool result is an entry.
type Message struct {
	Role     jobs.Role
	Text     string
	Thinking string
	Calls    []Call
	CallID   string
	// Failed is carried only by Anthropic's protocol.
	Failed bool

	signature string
}

// Call is a tool call. In a Reply, an empty ID is filled in.
type Call = jobs.ToolCall

// Tool makes a call whose arguments are the given value as JSON.
func Tool(name string, arguments any) Call {
	data, err := json.Marshal(arguments)
	if err != nil {
		panic(err)
	}
	return Call{Name: name, Arguments: string(data)}
}

// Result is what a tool call returned.
type Result struct {
	CallID string
	Name   string
	Text   string
	Failed bool
}

// Reply is a script's answer.
type Reply struct {
	Text  string
	Calls []Call
	// Thinking is sent as signed reasoning. It must come back with the calls.
	Thinking string
	// Usage is 100 tokens in and 10 out when zero. Requests is ignored.
	Usage jobs.Usage
	// CutOff ends the reply at the output limit.
	CutOff bool

	// Status, if set, is sent with Body in place of a reply. An empty Body is
	// an error in the protocol's form, with Text as its message. With status
	// 200, Body is a raw event stream.
	Status     int
	Body       string
	RetryAfter string

	// Stall goes silent after the text, until the client hangs up.
	Stall bool
	// Drop cuts the connection after the text.
	Drop bool
}
