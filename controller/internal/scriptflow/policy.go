package scriptflow

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/config"
)

// delegating are the names under which a script might ask for subagents.
var delegating = []string{subagentToolName, "Agent", "Task", "Workflow"}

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
		return config.BuiltinTools
	}
	return config.ToolsNamed(listed...)
}

func (s *script) allowTool(name string) error {
	if tool, lent := config.ParseServerTool(name); lent {
		if err := s.settings.CheckTool(tool); err != nil {
			return refusal{kindPolicy, err}
		}
		return nil
	}
	tools := config.ToolsNamed(name)
	if tools == nil {
		return refusef(kindPolicy, "the tool %.80q is not allowed: %s", name, config.SuggestTool(name))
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
		named = config.BuiltinTools
	}
	unknown := slices.DeleteFunc(slices.Clone(named), func(name string) bool {
		tool, lent := config.ParseServerTool(name)
		_, configured := s.settings.MCP[tool.Server]
		return config.ToolsNamed(name) != nil || lent && configured
	})
	if len(unknown) > 0 {
		s.notice("the agent type %q goes without the tools that packetflow lacks: %s", r.agentType, strings.Join(unknown, ", "))
	}
	wanted, denied := config.ToolsNamed(named...), config.ToolsNamed(kind.DisallowedTools...)
	allowed := s.allowedTools()
	tools := slices.DeleteFunc(slices.Clone(config.BuiltinTools), func(tool string) bool {
		return !slices.Contains(wanted, tool) || !slices.Contains(allowed, tool) || slices.Contains(denied, tool)
	})
	if len(tools) == len(config.BuiltinTools) {
		return nil, nil
	}
	return tools, nil
}

// serverTools is a job's tools of MCP servers, once tools has accepted the call. An agent type goes
// without those that the policy leaves out, and without those of a server that is not configured.
func (s *script) serverTools(r request, kind *definition) (choice config.ToolChoice) {
	named := r.tools
	if named == nil {
		named = kind.Tools
	}
	choice.Denied = config.ServerTools(kind.DisallowedTools)
	for _, tool := range config.ServerTools(named) {
		switch _, configured := s.settings.MCP[tool.Server]; {
		case !configured || tool.In(choice.Denied):
		case !s.settings.AllowsTool(tool):
			s.notice("the agent type %q goes without %.80q, which policy.tools does not allow", r.agentType, tool)
		default:
			choice.Named = append(choice.Named, tool)
		}
	}
	return choice
}
