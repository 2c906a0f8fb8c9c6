package plan

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// checkTools asks the MCP servers for the tools that the run's steps name, so that
// a mistake in a late step costs nothing. For a handed-off run the deputy asks.
func (d *draft) checkTools(ctx context.Context) error {
	if len(d.outline.Tools) == 0 || d.toolsChecked {
		return nil
	}
	servers := d.site.ToolServers()
	defer servers.Close()
	for _, step := range d.outline.Tools {
		if err := d.m.CheckLending(step.Named); err != nil {
			return err
		}
		// If the model is not settled yet, the driver is empty, and the job is checked again as it starts.
		choice, _ := d.m.Settings.Step(step.Provider, step.Model, d.m.Model)
		if _, _, err := servers.Offer(ctx, step.ToolChoice, choice.Driver); err != nil {
			return jobs.Errorf(jobs.CodeInvalid, "step %q: %v", step.Step, err)
		}
	}
	d.toolsChecked = true
	return nil
}

// foreseeTools notes the servers' tools that a run is expected to use, and refuses to hand off one that needs a program here.
func (d *draft) foreseeTools() error {
	found := &d.m.Found
	for _, step := range d.outline.Tools {
		found.AddTools(step.Named)
	}
	if d.outline.LooksUp {
		found.AddTools(mentionedTools(lookup.UsedBy(&d.m).Text(), d.m.Settings))
	}
	for _, name := range d.m.ToolServers() {
		if d.m.Settings.MCP[name].IsStdio() {
			return d.m.CheckServer(name)
		}
	}
	return d.m.CheckLending(found.Tools)
}

var (
	// disowned are comments, and an agent type's list of the tools that it must not have.
	disowned     = lazy.Regexp(`(?m)^\s*(//|#).*$|^disallowedTools:.*(\n\s*-.*)*`)
	serverInText = lazy.Regexp(`\bmcp__[\w-]+`)
)

// mentionedTools stands for each configured server whose tools a text names. Only running a script can tell for certain.
func mentionedTools(text string, settings *config.Config) (tools []config.ServerTool) {
	for _, name := range serverInText().FindAllString(disowned().ReplaceAllString(text, ""), -1) {
		tool, _ := config.ParseServerTool(name)
		tool.Tool = config.AllTools
		if settings.CheckTool(tool) == nil && !slices.Contains(tools, tool) {
			tools = append(tools, tool)
		}
	}
	return tools
}
