package controller

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/mcptools"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// checkToolServers starts or dials each MCP server, and lists its tools. It calls none.
func checkToolServers(ctx context.Context, s *site.Site) []jobs.Check {
	servers, names := s.ToolServers(), s.Settings.ServerNames()
	defer servers.Close()
	checks := make([]jobs.Check, len(names))
	var checking sync.WaitGroup
	for i, name := range names {
		checking.Go(func() { checks[i] = checkToolServer(ctx, servers, name) })
	}
	checking.Wait()
	return checks
}

func checkToolServer(ctx context.Context, servers *mcptools.Servers, name string) jobs.Check {
	check, settings := jobs.Check{Name: "mcp." + name, Level: jobs.LevelOK}, servers.Settings
	conn, err := servers.Connect(ctx, name)
	if err != nil {
		check.Level, check.Detail = jobs.LevelFail, err.Error()
		check.Advice = fmt.Sprintf("its settings are under [mcp.%s] in %s", name, settings.Path)
		return check
	}
	var all, refused []string
	for _, own := range conn.Tools() {
		tool := config.ServerTool{Server: name, Tool: own}
		all = append(all, tool.String())
		if !settings.AllowsTool(tool) {
			refused = append(refused, own)
		}
	}
	check.Detail = strings.Join(all, ", ")
	switch {
	case len(all) == 0:
		check.Level, check.Detail = jobs.LevelWarn, "it answers, and has no tools"
	case len(refused) == len(all):
		check.Level = jobs.LevelWarn
		check.Advice = fmt.Sprintf("policy.tools allows none of them: add mcp__%s__* to it in %s", name, settings.Path)
	case len(refused) > 0:
		check.Advice = "policy.tools leaves out " + strings.Join(refused, ", ")
	}
	return check
}
