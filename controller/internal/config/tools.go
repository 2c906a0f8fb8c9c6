package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// BuiltinTools are those that run on the computer.
var BuiltinTools = []string{
	jobs.ToolReadFile, jobs.ToolListDir, jobs.ToolGlob, jobs.ToolSearch, jobs.ToolShell, jobs.ToolWriteFile, jobs.ToolEditFile,
}

// claudeTools gives the built-in tools that do the work of each of Claude's.
var claudeTools = map[string][]string{
	"Read": {jobs.ToolReadFile}, "LS": {jobs.ToolListDir}, "Glob": {jobs.ToolGlob, jobs.ToolListDir}, "Grep": {jobs.ToolSearch},
	"Bash": {jobs.ToolShell}, "Write": {jobs.ToolWriteFile}, "Edit": {jobs.ToolEditFile}, "MultiEdit": {jobs.ToolEditFile},
}

// ToolsNamed maps names to built-in tools. It is nil if none of them is one.
func ToolsNamed(names ...string) (tools []string) {
	for _, name := range names {
		if slices.Contains(BuiltinTools, name) {
			tools = append(tools, name)
		}
		tools = append(tools, claudeTools[name]...)
	}
	return tools
}

// SuggestTool ends an error about a name that is no tool's.
func SuggestTool(name string) string {
	return Suggest(name, slices.Concat(BuiltinTools, slices.Sorted(maps.Keys(claudeTools)), []string{"mcp__SERVER__TOOL"}))
}

// AllTools stands for every tool of a server.
const AllTools = "*"

// ServerTool is a tool of an MCP server, or all of them. Users write it as mcp__SERVER__TOOL.
type ServerTool struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// ParseServerTool also takes mcp__SERVER for all of a server's tools, as Claude Code does.
func ParseServerTool(name string) (_ ServerTool, ok bool) {
	rest, ok := strings.CutPrefix(name, "mcp__")
	server, tool, names := strings.Cut(rest, "__")
	if !names {
		tool = AllTools
	}
	return ServerTool{Server: server, Tool: tool}, ok && server != "" && tool != ""
}

// ServerTools picks those among some names of tools.
func ServerTools(names []string) (tools []ServerTool) {
	for _, name := range names {
		if tool, ok := ParseServerTool(name); ok {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (t ServerTool) String() string { return "mcp__" + t.Server + "__" + t.Tool }

// In reports whether a list has the tool, by name or by a * that stands for the rest of its name.
func (t ServerTool) In(list []ServerTool) bool {
	return slices.ContainsFunc(list, func(entry ServerTool) bool {
		return covers(entry.Server, t.Server) && covers(entry.Tool, t.Tool)
	})
}

func covers(pattern, name string) bool {
	start, open := strings.CutSuffix(pattern, AllTools)
	return pattern == name || open && strings.HasPrefix(name, start)
}

// ToolChoice is the servers' tools that a call has named, before any server has been asked.
type ToolChoice struct {
	Named  []ServerTool `json:"named,omitempty"`
	Denied []ServerTool `json:"denied,omitempty"`
}

// Servers are those that have the named tools, sorted.
func (c ToolChoice) Servers() (names []string) {
	for _, tool := range c.Named {
		names = append(names, tool.Server)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AllowsTool reports whether the policy lets a job have a tool. A name with a * is allowed if any of the server's tools is.
func (c *Config) AllowsTool(tool ServerTool) bool {
	listed := ServerTools(c.Policy.Tools)
	hasSome := slices.ContainsFunc(listed, func(entry ServerTool) bool { return entry.Server == tool.Server })
	return c.Policy.Tools == nil || tool.In(listed) || strings.HasSuffix(tool.Tool, AllTools) && hasSome
}

// CheckTool refuses a tool whose server is not configured, or that the policy does not allow. It asks no server.
func (c *Config) CheckTool(tool ServerTool) error {
	_, configured := c.MCP[tool.Server]
	switch {
	case !configured && len(c.MCP) > 0:
		return fmt.Errorf("the tool %.80q needs [mcp.%.80s] in %s: %s", tool, tool.Server, c.Path, Suggest(tool.Server, c.ServerNames()))
	case !configured:
		return fmt.Errorf("the tool %.80q needs an MCP server: add [mcp.%.80s] to %s", tool, tool.Server, c.Path)
	case !c.AllowsTool(tool):
		return fmt.Errorf("the tool %.80q is not allowed: add it to policy.tools in %s", tool, c.Path)
	}
	return nil
}
