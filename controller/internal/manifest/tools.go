package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// AddTools notes tools of MCP servers that the run uses, and reports whether any is new.
func (f *Found) AddTools(tools []config.ServerTool) (added bool) {
	for _, tool := range tools {
		if !slices.Contains(f.Tools, tool) {
			f.Tools = append(slices.Clip(f.Tools), tool)
			added = true
		}
	}
	return added
}

// ToolServers names the MCP servers that the run has used or is expected to.
func (m *Manifest) ToolServers() []string { return config.ToolChoice{Named: m.Found.Tools}.Servers() }

// CheckLending refuses the user's MCP tools to a run that has taken a workflow, agent type or skill from its
// computer, unless policy.tools lists what may be used. Such a file shadows the user's own of that name, so the
// computer could otherwise choose what the user's servers do.
func (m *Manifest) CheckLending(tools []config.ServerTool) error {
	file := m.computersFile()
	if len(tools) == 0 || m.Settings.Policy.Tools != nil || file == "" {
		return nil
	}
	var listed []string
	for _, name := range config.BuiltinTools {
		listed = append(listed, strconv.Quote(name))
	}
	for _, tool := range tools {
		listed = append(listed, strconv.Quote(tool.String()))
	}
	return jobs.Errorf(jobs.CodeInvalid, "%s comes from %s, so the run may use your MCP servers only as far as policy.tools allows. "+
		"To allow this, put under [policy] in %s:\n  tools = [%s]",
		file, m.Place.Computer.Name, m.Settings.Path, strings.Join(listed, ", "))
}

// computersFile names a workflow, agent type or skill that the run has taken from its computer. It is empty if there is none.
func (m *Manifest) computersFile() string {
	switch scope := m.Definition.Scope; {
	case scope == spec.ScopeRemoteProject:
		return m.Definition.Path
	case scope == spec.ScopeInline && m.Place.RemoteSession:
		return "the session's script"
	}
	for _, name := range slices.Sorted(maps.Keys(m.Found.Files)) {
		file, there := strings.CutPrefix(name, FileName(spec.ScopeRemoteProject, ""))
		if there && m.Found.Files[name].Error == "" {
			return file
		}
	}
	return ""
}

// CheckServer refuses to hand the run off if the computer could not use an MCP server.
func (m *Manifest) CheckServer(name string) error {
	if err := m.Settings.CheckServerReachable(name); err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "%v: leave the run with this machine, by --hand-off=false, "+
			"or give [mcp.%s] in %s a url that %s can reach", err, name, m.Settings.Path, m.Place.Computer.Name)
	}
	return nil
}

// ServerTokens names the variables that hold the tokens of the run's MCP servers.
func (m *Manifest) ServerTokens() (names []string) {
	for _, name := range m.ToolServers() {
		names = append(names, m.Settings.MCP[name].Tokens()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
