// Package mcp offers the Workflow tool, and tools to follow its runs, to any
// client of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// The default is under the minute after which most clients give a call up.
const (
	defaultWait = 50
	longestWait = 3600
)

type server struct {
	client   *client.Client
	computer string
}

// Serve answers on stdin and stdout until the client hangs up. Runs are placed
// on computer, and outlive the server.
func Serve(ctx context.Context, controller client.Client, computer, version string) error {
	// Nobody is at this terminal, so the controller must not wait for answers here.
	controller.Prompt, controller.ID = nil, "mcp_"+strings.ToLower(rand.Text()[:8])
	s := server{client: &controller, computer: cmp.Or(computer, placement.LocalName)}
	if err := s.checkComputer(ctx); err != nil {
		return err
	}
	mcp := sdk.NewServer(&sdk.Implementation{Name: "packetflow", Version: version}, &sdk.ServerOptions{
		Instructions: fmt.Sprintf("packetflow runs multi-agent workflows on the computer %q. "+
			"Start one with Workflow only if the user asks for that, then call wait_run until it has ended.", s.computer),
	})
	tool, reads := workflowtool.Tool(), &sdk.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(&sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters}, s.workflow)
	sdk.AddTool(mcp, &sdk.Tool{Name: "list_workflows", Annotations: reads,
		Description: "List the saved workflows that the Workflow tool can start by name."}, s.list)
	sdk.AddTool(mcp, &sdk.Tool{Name: "show_run", Annotations: reads,
		Description: "Report a run as it is now: its status, its result or failure, the jobs that need attention, and its costs."}, s.show)
	sdk.AddTool(mcp, &sdk.Tool{Name: "wait_run", Annotations: reads,
		Description: "Wait for a run to end, and report it. If the time is up first, its status is still running: call again."}, s.wait)
	sdk.AddTool(mcp, &sdk.Tool{Name: "stop_run", Annotations: &sdk.ToolAnnotations{IdempotentHint: true},
		Description: "Cancel a run and all its jobs. A cancelled run cannot be resumed."}, s.stop)
	return mcp.Run(ctx, &sdk.StdioTransport{})
}

// checkComputer reports a misspelt computer to the user who set the server up,
// and not to a model later. It connects to none.
func (s server) checkComputer(ctx context.Context) error {
	if s.computer == placement.LocalName {
		return nil
	}
	known, err := s.client.Computers(ctx)
	if err == nil && !slices.ContainsFunc(known, func(c api.Computer) bool { return c.Name == s.computer }) {
		return jobs.Errorf(jobs.CodeInvalid, "unknown computer %q: `packetflow computers list` shows those that are registered", s.computer)
	}
	return err
}

// respond gives a value as both text and structured content. An error is a
// result too, so that the model sees it.
func respond[T any](value T, err error) *sdk.CallToolResult {
	result := &sdk.CallToolResult{}
	encoded, encodeErr := json.Marshal(value)
	if err = cmp.Or(err, encodeErr); err != nil {
		result.SetError(err)
		return result
	}
	result.Content, result.StructuredContent = []sdk.Content{&sdk.TextContent{Text: api.Legible(encoded)}}, json.RawMessage(encoded)
	return result
}

func (s server) workflow(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return respond(workflowtool.Call(ctx, s.client, s.computer, request.Params.Arguments)), nil
}

type workflowList struct {
	Workflows []api.Workflow `json:"workflows"`
}

func (s server) list(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, workflowList, error) {
	workflows, err := s.client.Workflows(ctx, s.computer, nil)
	return nil, workflowList{workflows}, err
}

type runInput struct {
	RunID string `json:"runId" jsonschema:"the runId that Workflow returned"`
}

type waitInput struct {
	runInput
	TimeoutSeconds int `json:"timeoutSeconds,omitempty" jsonschema:"how long to wait: 50 by default, and 3600 at the most"`
}

// The handlers below have no output schema, since a run's result is any JSON.

func (s server) show(ctx context.Context, _ *sdk.CallToolRequest, in runInput) (*sdk.CallToolResult, any, error) {
	run, err := s.find(ctx, in)
	return respond(summarize(run), err), nil, nil
}

func (s server) wait(ctx context.Context, request *sdk.CallToolRequest, in waitInput) (*sdk.CallToolResult, any, error) {
	if in.TimeoutSeconds < 0 || in.TimeoutSeconds > longestWait {
		return nil, nil, fmt.Errorf("timeoutSeconds must be from 1 to %d", longestWait)
	}
	run, err := s.find(ctx, in.runInput)
	if err != nil {
		return nil, nil, err
	}
	if run.Status != api.Running && !run.Seen.IsZero() {
		return respond(summarize(run), nil), nil, nil // a watch would only ask its computer again
	}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(in.TimeoutSeconds, defaultWait))*time.Second)
	defer cancel()
	token, reported := request.Params.GetProgressToken(), -1
	_, err = s.client.Watch(waiting, api.RunRef{Run: run.ID}, func(now api.Run) {
		run = now
		agents := run.Stats.Agents
		if ended := agents.Total - agents.Queued - agents.Running; token != nil && ended > reported {
			reported = ended
			_ = request.Session.NotifyProgress(waiting, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(ended), Message: fmt.Sprintf("%d of %d agents have ended", ended, agents.Total),
			})
		}
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return respond(summarize(run), err), nil, nil
}

func (s server) stop(ctx context.Context, _ *sdk.CallToolRequest, in runInput) (*sdk.CallToolResult, any, error) {
	run, err := s.find(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	stopped, err := s.client.Stop(ctx, api.Stop{RunRef: api.RunRef{Run: run.ID}})
	if len(stopped) > 0 {
		run = stopped[0]
	}
	return respond(summarize(run), err), nil, nil
}

// find returns a run of the server's own computer.
func (s server) find(ctx context.Context, in runInput) (api.Run, error) {
	run, err := s.client.Show(ctx, api.RunRef{Run: in.RunID})
	if err == nil && run.Computer != s.computer {
		return api.Run{}, fmt.Errorf("%s ran on %s, and this server works only on %s", run.ID, run.Computer, s.computer)
	}
	return run, err
}
