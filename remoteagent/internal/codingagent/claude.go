package codingagent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// claude drives Claude Code over its stream-json protocol.
type claude struct {
	*job
	process *process

	// These describe the reply that is coming.
	messageID string
	streamed  bool // a message_stop event will end it
	cutOff    bool // it ended at the length limit, and Claude will ask for the rest
	usage     jobs.Usage

	status int // of the last error, as HTTP would have it
}

func newClaude(j *job) agent { return &claude{job: j} }

func (c *claude) launch() (args, env []string, err error) {
	args = []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
		"--disable-slash-commands", "--tools=" + c.ownTools(),
		fmt.Sprint("--max-turns=", driver.MaxTurns(c.spec)),
		"--permission-mode=default", "--permission-prompt-tool=stdio",
		"--strict-mcp-config", `--mcp-config={"mcpServers":{"` + mcpServer + `":{"type":"sdk","name":"` + mcpServer + `"}}}`,
		// A project's settings would start its hooks unasked, and Claude's own
		// sandbox cannot start inside ours.
		"--setting-sources=user", `--settings={"sandbox":{"enabled":false}}`,
	}
	switch {
	case c.session.earlier != "":
		// A fork leaves the earlier conversation as it is, for another job to go on from.
		args = append(args, "--resume="+c.session.earlier, "--fork-session")
	case !c.keepsSession():
		args = append(args, "--no-session-persistence")
	}
	if model := c.model(); model != "" {
		args = append(args, "--model="+model)
	}
	if effort := c.spec.Model.Effort; effort != "" {
		if !slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, effort) {
			return nil, nil, c.cannot(fmt.Sprintf("the effort %q", effort))
		}
		args = append(args, "--effort="+effort)
	}
	return args, []string{
		"CLAUDE_CODE_TMPDIR=" + c.task.TempDir(), "DISABLE_AUTOUPDATER=1",
		"CLAUDECODE=", // set when Claude Code itself started the run
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		// Lent tools are shown whole from the start, and may wait for a person.
		"ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH=65536", "MCP_TOOL_TIMEOUT=2000000000",
	}, nil
}

// ownTools lists those of Claude's tools that the job keeps.
func (c *claude) ownTools() string {
	const always = "Bash,Read,Glob,Grep,WebFetch,WebSearch"
	switch {
	case c.restriction != "":
		return ""
	case c.task.Place().Writable:
		return always + ",Edit,Write,NotebookEdit"
	}
	return always
}

func (c *claude) open(_ context.Context, p *process) error {
	c.process = p
	request := claudeInitialize{Subtype: "initialize", Servers: []string{mcpServer}, Hooks: []byte(claudeHooks)}
	if c.spec.System != "" {
		request.System = []string{c.system()}
	} else {
		request.Append = c.system()
	}
	p.send(claudeOut{Type: "control_request", RequestID: "initialize", Request: &request})
	return nil
}

func (c *claude) remind() string {
	return "Call " + mcpPrefix + jobs.ToolSubmitResult + " with your result."
}

func (c *claude) prompt(ctx context.Context, text string) error {
	c.process.send(claudeOut{Type: "user", Message: &claudePrompt{Role: "user", Content: text}})
	defer c.endMessage()
	for {
		var e claudeEvent
		if err := c.process.receive(&e); err != nil {
			return err
		}
		if e.Type == "result" {
			c.countTotal(e.Cost)
			return c.outcome(e)
		}
		if err := cmp.Or(c.handle(ctx, e), c.mustStop()); err != nil {
			return err
		}
	}
}

func claudeLoggedIn(ctx context.Context, p program, run runner) error {
	var out, complaint strings.Builder
	exit, err := run(ctx, task.Command{Args: append(p.command, "auth", "status"), Stdout: &out, Stderr: &complaint})
	var status struct{ LoggedIn *bool }
	decode([]byte(out.String()), &status)
	switch {
	case err != nil:
		return err
	case status.LoggedIn == nil && exit.Code != 0:
		return p.failure(0, "`auth status` gave no answer, so it may need updating: "+complaint.String())
	case exit.Code != 0:
		return p.loggedOut()
	}
	return nil
}
