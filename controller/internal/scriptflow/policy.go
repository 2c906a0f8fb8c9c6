package scriptflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

var builtinTools = []string{
	jobs.ToolReadFile, jobs.ToolListDir, jobs.ToolGlob, jobs.ToolSearch, jobs.ToolShell, jobs.ToolWriteFile, jobs.ToolEditFile,
}

// claudeTools gives the built-in tools that do the work of each of Claude's.
var claudeTools = map[string][]string{
	"Read": {jobs.ToolReadFile}, "LS": {jobs.ToolListDir}, "Glob": {jobs.ToolGlob, jobs.ToolListDir}, "Grep": {jobs.ToolSearch},
	"Bash": {jobs.ToolShell}, "Write": {jobs.ToolWriteFile}, "Edit": {jobs.ToolEditFile}, "MultiEdit": {jobs.ToolEditFile},
}

// delegating are the names under which a script might ask for subagents.
var delegating = []string{SubagentTool, "Agent", "Task", "Workflow"}

// toolsNamed maps a name to built-in tools. It is nil for an unknown one.
func toolsNamed(name string) []string {
	if slices.Contains(builtinTools, name) {
		return []string{name}
	}
	return claudeTools[name]
}

// allow refuses the options that only a built-in script may use.
func (s *script) allow(r request) error {
	switch {
	case s.trusted():
		return nil
	case r.systemPrompt != "":
		return refusef(kindPolicy, "systemPrompt is not allowed in a user's script: use instructions, which are added to the system prompt")
	case r.subagents || slices.ContainsFunc(r.tools, func(name string) bool { return slices.Contains(delegating, name) }):
		return refusef(kindPolicy, "nested subagents are not allowed in a user's script: call agent() from the script for each task")
	}
	for _, name := range r.skills {
		if !slices.Contains(s.settings.Policy.Skills, name) {
			return refusef(kindPolicy, "the skill %.80q is not allowed: add it to policy.skills in %s", name, s.settings.Path)
		}
	}
	return nil
}

// allowedTools is the built-in tools that the script's agents may have.
func (s *script) allowedTools() []string {
	listed := s.settings.Policy.Tools
	if listed == nil || s.trusted() {
		return builtinTools
	}
	var allowed []string
	for _, name := range listed {
		allowed = append(allowed, toolsNamed(name)...)
	}
	return allowed
}

func (s *script) allowTool(name string) error {
	tools := toolsNamed(name)
	if tools == nil {
		valid := slices.Concat(builtinTools, slices.Sorted(maps.Keys(claudeTools)))
		return refusef(kindPolicy, "the tool %.80q is not allowed: %s", name, config.Suggest(name, valid))
	}
	if !slices.Contains(s.allowedTools(), tools[0]) {
		return refusef(kindPolicy, "the tool %q is not allowed: add it to policy.tools in %s", name, s.settings.Path)
	}
	return nil
}

// tools is a job's built-in tools: those of the call, else of its agent type,
// and never more than the policy allows. Nil is all of them.
func (s *script) tools(r request, kind *definition) ([]string, error) {
	for _, name := range r.tools {
		if err := s.allowTool(name); err != nil {
			return nil, err
		}
	}
	named := r.tools
	if named == nil {
		named = kind.Tools
	}
	if named == nil {
		named = builtinTools
	}
	var wanted, denied, unknown []string
	for _, name := range named {
		wanted = append(wanted, toolsNamed(name)...)
		if toolsNamed(name) == nil {
			unknown = append(unknown, name)
		}
	}
	if unknown != nil {
		s.notice("the agent type %q goes without the tools that packetflow lacks: %s", r.agentType, strings.Join(unknown, ", "))
	}
	for _, name := range kind.DisallowedTools {
		denied = append(denied, toolsNamed(name)...)
	}
	allowed := s.allowedTools()
	tools := slices.DeleteFunc(slices.Clone(builtinTools), func(tool string) bool {
		return !slices.Contains(wanted, tool) || !slices.Contains(allowed, tool) || slices.Contains(denied, tool)
	})
	if len(tools) == len(builtinTools) {
		return nil, nil
	}
	return tools, nil
}
