// Package mcptools lends the tools of the user's MCP servers to jobs. It starts or dials a
// server, words its tools as model services accept them, and makes each call at most once.
package mcptools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// Servers are the MCP servers of one run, or of one check. Each is started or dialled when it
// is first needed, and again if it has gone. It is safe for concurrent use.
type Servers struct {
	Settings *config.Config
	// Keeper is the command that runs a program, and ends its whole tree once descriptor 3 closes.
	Keeper []string
	// Env gives the user's environment. It may wait until that has the named server's tokens.
	Env func(ctx context.Context, server string) (config.Env, error)

	mu    sync.Mutex
	slots map[string]*slot
	// closing counts the connections that have not been cleaned up.
	closing sync.WaitGroup
}

// slot holds the connection to one server. turn is its lock, as a channel so that a wait for it can be cancelled.
type slot struct {
	turn chan struct{}
	conn *Conn
}

// With returns the servers of a user whose environment is complete.
func With(settings *config.Config, keeper []string, env config.Env) *Servers {
	return &Servers{Settings: settings, Keeper: keeper, Env: func(context.Context, string) (config.Env, error) { return env, nil }}
}

func (s *Servers) slot(name string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		s.slots = map[string]*slot{}
	}
	if s.slots[name] == nil {
		s.slots[name] = &slot{turn: make(chan struct{}, 1)}
	}
	return s.slots[name]
}

// Connect returns a server that has listed its tools.
func (s *Servers) Connect(ctx context.Context, name string) (*Conn, error) {
	env, err := s.Env(ctx, name)
	if err != nil {
		return nil, err
	}
	slot := s.slot(name)
	select {
	case slot.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { <-slot.turn }()
	if slot.conn != nil && slot.conn.usable() {
		return slot.conn, nil
	}
	if gone := slot.conn; gone != nil {
		s.closing.Go(gone.close)
	}
	slot.conn, err = open(ctx, target{name: name, Server: s.Settings.MCP[name], file: s.Settings.Path, env: env, keeper: s.Keeper})
	return slot.conn, err
}

// Close ends every server, and waits until its processes have gone. No other call may be under way.
func (s *Servers) Close() {
	for _, slot := range s.slots {
		if slot.conn != nil {
			s.closing.Go(slot.conn.close)
		}
	}
	s.slots = nil
	s.closing.Wait()
}

// Check fails unless each of these tools is allowed, and its server answers and has it.
func (s *Servers) Check(ctx context.Context, named []config.ServerTool) error {
	_, err := s.find(ctx, config.ToolChoice{Named: named})
	return err
}

// maxPerJob leaves room for packetflow's own tools among the 128 that OpenAI takes in a request.
const maxPerJob = 112

// Offer returns the chosen tools that the policy allows, as a job of this driver is to be told of them, and what each stands for.
func (s *Servers) Offer(ctx context.Context, choice config.ToolChoice, driver jobs.Driver) ([]jobs.Tool, map[string]Lent, error) {
	if driver == jobs.DriverACP {
		return nil, nil, errors.New("an ACP agent cannot be lent an MCP server's tools: use another provider")
	}
	found, err := s.find(ctx, choice)
	if err != nil {
		return nil, nil, err
	}
	if len(found) > maxPerJob {
		return nil, nil, fmt.Errorf("it would have %d MCP tools, over the limit of %d: name those that it needs in place of a *",
			len(found), maxPerJob)
	}
	var tools []jobs.Tool
	lent := map[string]Lent{}
	for _, listed := range found {
		tool, meaning, err := listed.word(driver)
		if err != nil {
			return nil, nil, err
		}
		if other, clashes := lent[tool.Name]; clashes {
			return nil, nil, fmt.Errorf("the tools %q and %q would have one name: leave one out", other.ServerTool, listed.ServerTool)
		}
		tools = append(tools, tool)
		lent[tool.Name] = meaning
	}
	return tools, lent, nil
}

// find asks the servers side by side. The result is in order of name, which keeps a prompt's cache valid.
func (s *Servers) find(ctx context.Context, choice config.ToolChoice) (found []listed, _ error) {
	for _, tool := range choice.Named {
		if err := s.Settings.CheckTool(tool); err != nil {
			return nil, err
		}
	}
	names := choice.Servers()
	conns := make([]*Conn, len(names))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() (err error) {
			conns[i], err = s.Connect(groupCtx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, tool := range choice.Named {
		if err := s.checkListed(conns[slices.Index(names, tool.Server)], tool); err != nil {
			return nil, err
		}
	}
	for _, conn := range conns {
		for _, tool := range conn.tools {
			if tool.In(choice.Named) && !tool.In(choice.Denied) && s.Settings.AllowsTool(tool.ServerTool) {
				found = append(found, tool)
			}
		}
	}
	return found, nil
}

func (s *Servers) checkListed(conn *Conn, named config.ServerTool) error {
	matches := func(tool listed) bool {
		return tool.In([]config.ServerTool{named}) && s.Settings.AllowsTool(tool.ServerTool)
	}
	switch {
	case slices.ContainsFunc(conn.tools, matches):
		return nil
	case len(conn.tools) == 0:
		return conn.errorf("has no tools")
	case named.Tool == config.AllTools:
		return conn.errorf("has none of the tools that policy.tools in %s allows: `packetflow doctor` lists those that it has", conn.file)
	}
	return conn.errorf("has no tool %.80q: %s", named.Tool, jobs.Clip(config.Suggest(named.Tool, conn.Tools()), maxDetail))
}
