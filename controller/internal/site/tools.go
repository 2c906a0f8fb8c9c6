package site

import "github.com/packetflow/packetflow/controller/internal/mcptools"

// ToolServers are the user's MCP servers, for a check. The caller closes them.
func (s *Site) ToolServers() *mcptools.Servers {
	return mcptools.With(s.Settings, s.sites.Keeper, s.User.Env)
}
