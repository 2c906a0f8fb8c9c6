package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/awake"
)

// Unwitnessed is what a model is told of a call that was sent and got no answer.
const Unwitnessed = "The outcome of this call is unknown: it was sent, but no result was seen, and it has not been repeated. " +
	"It may have had all, some or none of its effects. Find out which before you make it again."

// maxResult is as much as a model gets of a command's output.
const maxResult = 32 << 10

// Outcome is how a call ended.
type Outcome struct {
	// Text is for the model.
	Text   string
	Failed bool
	// Fault is set if the server gave no answer, which the user should hear of too.
	Fault error
}

// NotMade is the outcome of a call that did not reach its server.
func NotMade(why error) Outcome {
	return Outcome{Text: "The call was not made, since " + why.Error(), Failed: true, Fault: why}
}

// Call makes one call, and never repeats it. If ctx or the server's time limit ends first, the server is told to cancel it.
func (c *Conn) Call(ctx context.Context, tool Lent, arguments string) Outcome {
	given, err := tool.arguments(arguments)
	if err != nil {
		return Outcome{Text: err.Error(), Failed: true}
	}
	limit := cmp.Or(c.Timeout.Duration, defaultCallTimeout)
	late := fmt.Errorf("%w (%v, which timeout under [mcp.%s] raises)", errSilent, limit, c.name)
	ctx, stop := awake.Limit{Time: limit, Cause: late}.Start(ctx)
	defer stop()

	var post delivery
	result, err := c.send(context.WithValue(ctx, deliveryKey{}, &post), &mcp.CallToolParams{Name: tool.Tool, Arguments: given})
	switch answer := answerIn(err); {
	case err == nil:
		return c.outcome(result)
	case ctx.Err() != nil:
		c.cancelled.Store(new(time.Now()))
		err = context.Cause(ctx)
	case post.failed():
		if !post.throttled() { // its session may have expired
			c.broken.Store(true)
		}
		return NotMade(c.errorf("did not take it: %s", c.line.explain(err)))
	case answer != nil:
		return Outcome{Text: jobs.Clip(c.redact(answer.Message), maxResult), Failed: true}
	}
	fault := c.errorf("gave no result for %.80s: %s", tool.Tool, c.line.explain(err))
	if c.IsStdio() && hungUp(err) {
		c.broken.Store(true)
	}
	return Outcome{Text: Unwitnessed + "\n\nThe cause: " + jobs.Clip(fault.Error(), maxResult/2), Failed: true, Fault: fault}
}

// send returns when ctx ends, even while the SDK is writing to a program that does not read.
func (c *Conn) send(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	type reply struct {
		result *mcp.CallToolResult
		err    error
	}
	replies := make(chan reply, 1)
	go func() {
		result, err := c.session.CallTool(ctx, params)
		replies <- reply{result, err}
	}()
	select {
	case r := <-replies:
		return r.result, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// arguments checks what a model wrote, and gives each property the server's own name for it.
func (l Lent) arguments(text string) (map[string]json.RawMessage, error) {
	var written map[string]json.RawMessage
	if strings.TrimSpace(text) != "" && json.Unmarshal([]byte(text), &written) != nil {
		return nil, errors.New("the call was not made: its arguments must be one JSON object")
	}
	given := map[string]json.RawMessage{}
	for name, value := range written {
		given[cmp.Or(l.Renamed[name], name)] = value
	}
	return given, nil
}

func (c *Conn) outcome(result *mcp.CallToolResult) Outcome {
	if result.NeedsInput() {
		const unfinished = "The server did not finish the call: it is busy, or asks for input that only a person could give."
		return Outcome{Text: unfinished, Failed: true}
	}
	var parts []string
	hasText := false
	for _, content := range result.Content {
		_, isText := content.(*mcp.TextContent)
		hasText = hasText || isText
		parts = append(parts, describe(content))
	}
	if !hasText && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(data))
	}
	text := cmp.Or(strings.Join(parts, "\n"), "[the result is empty]")
	return Outcome{Text: jobs.Clip(c.redact(text), maxResult), Failed: result.IsError}
}

// describe gives text as it is, and says what anything else was.
func describe(content mcp.Content) string {
	leftOut := func(what, kind string, data []byte) string {
		size := humanize.Bytes(uint64(len(data)))
		return fmt.Sprintf("[%s (%s, %s) is left out, since only text can be shown]", what, cmp.Or(kind, "unknown type"), size)
	}
	switch c := content.(type) {
	case *mcp.TextContent:
		return c.Text
	case *mcp.ImageContent:
		return leftOut("an image", c.MIMEType, c.Data)
	case *mcp.AudioContent:
		return leftOut("a sound", c.MIMEType, c.Data)
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[a link to %s, named %q] %s", c.URI, c.Name, c.Description))
	case *mcp.EmbeddedResource:
		r := cmp.Or(c.Resource, &mcp.ResourceContents{})
		if r.Blob != nil {
			return leftOut("the resource "+r.URI, r.MIMEType, r.Blob)
		}
		return fmt.Sprintf("[the resource %s]\n%s", r.URI, r.Text)
	}
	return "[content of an unknown kind is left out]"
}
