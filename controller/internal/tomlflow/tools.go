package tomlflow

import (
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// CheckTools refuses a workflow that names a tool which the settings cannot give it. It
// returns the servers' tools of each step that has some. No server is asked.
func CheckTools(workflow *spec.Workflow, cfg *config.Config) (named []StepTools, warnings []string, _ error) {
	for _, phase := range workflow.Phases {
		for _, s := range phase.Steps {
			if err := checkTools(s.Tools, cfg); err != nil {
				return nil, nil, jobs.Errorf(jobs.CodeInvalid, "step %q: %v", s.Name, err)
			}
			if tools := config.ServerTools(s.Tools); tools != nil {
				ref := ModelRef{Step: s.Name, Provider: s.Provider, Model: s.Model}
				named = append(named, StepTools{ModelRef: ref, ToolChoice: config.ToolChoice{Named: tools}})
			}
			if s.AllowWrite && s.Tools != nil && !slices.ContainsFunc(config.ToolsNamed(s.Tools...), canWrite) {
				warnings = append(warnings, fmt.Sprintf(
					"step %q has allow_write, but none of the tools that it names can write a file: add edit_file or shell", s.Name))
			}
		}
	}
	return named, warnings, nil
}

// StepTools are the tools of MCP servers that a step names.
type StepTools struct {
	ModelRef
	config.ToolChoice
}

func checkTools(names []string, cfg *config.Config) error {
	for _, name := range names {
		tool, lent := config.ParseServerTool(name)
		if !lent && config.ToolsNamed(name) == nil {
			return fmt.Errorf("unknown tool %.80q: %s", name, config.SuggestTool(name))
		}
		if !lent {
			continue
		}
		if err := cfg.CheckTool(tool); err != nil {
			return err
		}
	}
	return nil
}

func canWrite(tool string) bool {
	return tool == jobs.ToolShell || tool == jobs.ToolWriteFile || tool == jobs.ToolEditFile
}

// limitTools limits a work job to the tools that its step names, if that names any.
func (s *step) limitTools(call *activity.Call) {
	if s.Tools == nil {
		return
	}
	call.Asked.Tools, call.ServerTools.Named = s.Tools, config.ServerTools(s.Tools)
	named := config.ToolsNamed(s.Tools...)
	own := slices.DeleteFunc(slices.Clone(config.BuiltinTools), func(tool string) bool { return !slices.Contains(named, tool) })
	if len(own) < len(config.BuiltinTools) {
		call.Spec.Tools = own
	}
}
