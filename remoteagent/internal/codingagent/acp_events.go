package codingagent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// acpCall is a tool call. Each update gives only the fields that changed.
type acpCall struct {
	ToolCallID, Title, Kind, Status string
	Content                         content
	RawInput                        json.RawMessage
	RawOutput                       struct {
		ExitCode *int `json:"exit_code"`
		Metadata struct{ Exit *int }
	}
	recorded, ended bool
}

// command describes an ended call of the kind "execute".
func (c *acpCall) command() jobs.Command {
	command := jobs.Command{Text: strings.Trim(c.Title, "`"), Tail: c.Content.String()}
	if exit := cmp.Or(c.RawOutput.ExitCode, c.RawOutput.Metadata.Exit); exit != nil {
		command.Exit = *exit
	} else if c.Status == "failed" {
		command.Exit = -1
	}
	return command
}

// handle records what the agent reports, and answers its requests.
func (a *acp) handle(_ context.Context, m rpcMessage) (any, error) {
	switch m.Method {
	case "session/request_permission":
		return allowOnce(m.Params), nil
	case "session/update":
		var params struct{ Update json.RawMessage }
		var update struct {
			SessionUpdate, ToolCallID string
			Content                   content
		}
		decode(m.Params, &params)
		decode(params.Update, &update)
		switch update.SessionUpdate {
		case "agent_message_chunk":
			a.draft(update.Content.String())
			a.reply.Text += update.Content.String()
		case "tool_call", "tool_call_update":
			a.updateCall(update.ToolCallID, params.Update)
		}
	}
	return nil, a.mustStop()
}

// updateCall records a call once it runs, since its input may come late. The
// protocol does not mark replies, so one ends when all its calls have.
func (a *acp) updateCall(id string, fields json.RawMessage) {
	call := cmp.Or(a.calls[id], &acpCall{})
	a.calls[id] = call
	if call.ended {
		return
	}
	decode(fields, call)
	call.ended = call.Status == "completed" || call.Status == "failed"
	if !call.recorded && (call.ended || call.Status == "in_progress") {
		call.recorded = true
		a.addCall(jobs.ToolCall{ID: id, Name: cmp.Or(call.Kind, "other"), Arguments: cmp.Or(string(call.RawInput), "{}")})
		a.seal()
	}
	if !call.ended {
		return
	}
	failed := call.Status == "failed"
	if call.Kind == "execute" {
		command := call.command()
		a.tools.Builtin.Commands.Add(command)
		failed = failed || command.Exit != 0
	}
	a.addResult(id, call.Content.String(), failed)
	*call = acpCall{ended: true} // which frees its output
	for _, other := range a.calls {
		if !other.ended {
			return
		}
	}
	a.endReply()
}

// abandonCalls ends the calls that an earlier prompt left open, which would keep every later reply from ending.
func (a *acp) abandonCalls() {
	for _, call := range a.calls {
		*call = acpCall{ended: true}
	}
}

// allowOnce grants a request: the policy allows all, within the sandbox.
func allowOnce(params json.RawMessage) any {
	var request struct {
		Options []struct{ OptionID, Kind string }
	}
	var response struct {
		Outcome struct {
			Outcome string `json:"outcome"`
			Option  string `json:"optionId,omitempty"`
		} `json:"outcome"`
	}
	decode(params, &request)
	response.Outcome.Outcome = "cancelled"
	for _, option := range request.Options {
		if option.Kind == "allow_once" {
			response.Outcome.Outcome, response.Outcome.Option = "selected", option.OptionID
		}
	}
	return response
}
