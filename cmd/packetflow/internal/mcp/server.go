// Package mcp offers the Workflow tool, and tools to follow its runs, to any
// client of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// usualWait is under the minute after which most clients give a call up.
const usualWait = 50 * time.Second

// hints tell a client which tools it need not ask its user about.
var hints = map[string]*sdk.ToolAnnotations{
	workflowtool.NameList:   {ReadOnlyHint: true},
	workflowtool.NameShow:   {ReadOnlyHint: true},
	workflowtool.NameWait:   {ReadOnlyHint: true},
	workflowtool.NameDiff:   {ReadOnlyHint: true},
	workflowtool.NameStop:   {IdempotentHint: true},
	workflowtool.NameBranch: {DestructiveHint: new(false)},
	workflowtool.NameFetch:  {DestructiveHint: new(false), IdempotentHint: true},
}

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
	listSchema, err := jsonschema.For[workflowtool.List](nil)
	if err != nil {
		return err
	}
	for _, tool := range s.kit().Tools() {
		offered := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters, Annotations: hints[tool.Name]}
		if tool.Name == workflowtool.NameList { // the others have no output schema, since a run's result is any JSON
			offered.OutputSchema = listSchema
		}
		mcp.AddTool(offered, s.call)
	}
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

// kit serves one call.
func (s server) kit() workflowtool.Kit {
	var notices []string
	controller := *s.client
	controller.Notice = func(text string) { notices = append(notices, text) }
	return workflowtool.Kit{
		Runs: &controller, Applier: &controller, Fetcher: &controller,
		Computer: s.computer, Wait: usualWait, Heard: func() []string { return notices },
	}
}

// call gives a tool's result as both text and structured content. An error is a
// result too, so that the model sees it.
func (s server) call(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	kit := s.kit()
	if token := request.Params.GetProgressToken(); token != nil {
		kit.Progress = func(ended, total int) {
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(ended), Message: fmt.Sprintf("%d of %d agents have ended", ended, total),
			})
		}
	}
	result := &sdk.CallToolResult{}
	encoded, err := kit.Call(ctx, request.Params.Name, request.Params.Arguments)
	if err != nil {
		result.SetError(err)
		return result, nil
	}
	result.Content, result.StructuredContent = []sdk.Content{&sdk.TextContent{Text: api.Legible(encoded)}}, encoded
	return result, nil
}
