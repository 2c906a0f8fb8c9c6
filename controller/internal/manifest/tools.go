package manifest

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// AddTools notes tools of MCP servers that the run uses, and reports whether any is new.
func (f *Found) AddTools(tools []config.ServerTool) (added bool) {
	for _, tool := range tools {
		if !slices.Contains(f.Tools, tool) {
			f.Tools, added = append(slices.Clip(f.Tools), tool), true
		}
	}
	return added
}

// ToolServers names the MCP servers that the run has used or is expected to.
func (m *Manifest) ToolServers() []string { return config.ToolChoice{Named: m.Found.Tools}.Servers() }

// CheckServer refuses to hand the run off if the computer could not use an MCP server.
func (m *Manifest) CheckServer(name string) error {
	if err := m.Settings.CheckServerReachable(name); err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "%v: leave the run with this machine, by --hand-off=false, "+
			"or give [mcp.%s] in %s a url that %s can reach", err, name, m.Settings.Path, m.Place.Computer.Name)
	}
	return nil
}

// serverTokens names the variables that those servers need.
func (m *Manifest) serverTokens() (names []string) {
	for _, name := range m.ToolServers() {
		names = append(names, m.Settings.MCP[name].Tokens()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
