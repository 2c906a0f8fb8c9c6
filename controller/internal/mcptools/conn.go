package mcptools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/jobs/awake"
)

const (
	defaultStartTimeout = 30 * time.Second
	defaultCallTimeout  = 5 * time.Minute
	// cancelGrace is how long a connection stays open for a cancel, which the SDK sends in the background.
	cancelGrace = 500 * time.Millisecond

	// A server may list this many tools, on this many pages.
	maxListed = 2000
	maxPages  = 500
	// maxMessage bounds what a server sends at once, and maxDetail what an error quotes of it.
	maxMessage = 16 << 20
	maxDetail  = 2 << 10

	// handshakeVersion is the last version of the protocol that begins with "initialize". It is
	// tried first, since older servers may hang or exit on the request that later versions begin with.
	handshakeVersion = "2025-11-25"
)

// line carries the messages of one connection.
type line interface {
	transport() mcp.Transport
	// explain adds what the line knows to an error of the SDK.
	explain(err error) string
	// cut makes every read and write return, and waits for any process to end.
	cut()
}

// Conn is a server that has listed its tools.
type Conn struct {
	target
	line    line
	session *mcp.ClientSession
	tools   []listed

	broken atomic.Bool
	// cancelled is when a call was last given up.
	cancelled atomic.Pointer[time.Time]
}

var errSilent = errors.New("it did not answer in time")

// open starts or dials a server, and reads its list of tools.
func open(ctx context.Context, t target) (*Conn, error) {
	if err := t.checkTokens(); err != nil {
		return nil, err
	}
	limit := cmp.Or(t.StartTimeout.Duration, defaultStartTimeout)
	late := fmt.Errorf("%w (%v, which start_timeout under [mcp.%s] raises)", errSilent, limit, t.name)
	limited, stop := awake.Limit{Time: limit, Cause: late}.Start(ctx)
	defer stop()
	conn, err := try(limited, t, handshakeVersion)
	if errors.Is(err, errNoHandshake) {
		conn, err = try(limited, t, "")
	}
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case t.IsStdio():
		return nil, t.errorf("cannot be started: %v", err)
	}
	return nil, t.errorf("cannot be used: %v", err)
}

var errNoHandshake = errors.New("the server has refused the handshake")

// try opens one connection. An empty version is the latest.
func try(ctx context.Context, t target, version string) (*Conn, error) {
	c := &Conn{target: t}
	var err error
	if t.IsStdio() {
		c.line, err = startProgram(t)
	} else {
		c.line = newWebLine(t)
	}
	if err != nil {
		return nil, err
	}
	callOffCut := context.AfterFunc(ctx, c.line.cut)
	err = c.greet(ctx, version)
	uncut := callOffCut()
	if uncut && err == nil {
		go func() {
			_ = c.session.Wait() // a call learns the cause for itself
			c.broken.Store(true)
		}()
		return c, nil
	}
	defer c.close()
	if c.session == nil && version != "" && answerIn(err) != nil {
		return nil, errNoHandshake
	}
	return nil, errors.New(c.line.explain(cmp.Or(context.Cause(ctx), err)))
}

func (c *Conn) greet(ctx context.Context, version string) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "packetflow", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
	})
	c.session, err = client.Connect(ctx, c.line.transport(), &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return err
	}
	if can := c.session.InitializeResult().Capabilities; can == nil || can.Tools == nil {
		return nil
	}
	return c.list(ctx)
}

// list reads every page. Of two tools with one name, the first counts.
func (c *Conn) list(ctx context.Context) error {
	byName, cursor := map[string]listed{}, ""
	for range maxPages {
		page, err := c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		for _, tool := range page.Tools {
			if _, seen := byName[tool.Name]; !seen && tool.Name != "" {
				byName[tool.Name] = c.keep(tool)
			}
		}
		if len(byName) > maxListed {
			return fmt.Errorf("it lists more than %d tools", maxListed)
		}
		cursor = page.NextCursor
		if cursor == "" {
			c.tools = slices.SortedFunc(maps.Values(byName), func(a, b listed) int { return strings.Compare(a.Tool, b.Tool) })
			return nil
		}
	}
	return fmt.Errorf("its list of tools does not end within %d pages", maxPages)
}

// Tools lists the server's tools by its own names for them, sorted.
func (c *Conn) Tools() (names []string) {
	for _, tool := range c.tools {
		names = append(names, tool.Tool)
	}
	return names
}

func (c *Conn) usable() bool { return !c.broken.Load() }

func (c *Conn) close() {
	if at := c.cancelled.Load(); at != nil {
		time.Sleep(cancelGrace - time.Since(*at))
	}
	if c.IsStdio() {
		c.line.cut() // first, since the session waits for a write that a hung program does not read
	}
	if c.session != nil {
		_ = c.session.Close() // an HTTP server that is not told expires the session itself
	}
	c.line.cut()
}

// The SDK reports these faults of its own in the form of a server's error.
var sdkFaults = []string{"rejected by transport", "client is closing", "server is closing"}

// answerIn returns the error that a server has answered with, or nil if err is none.
func answerIn(err error) *jsonrpc.Error {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || slices.Contains(sdkFaults, answer.Message) {
		return nil
	}
	return answer
}
