package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const trackerToken = "tracker-3e9d51c07b"

// everything is the command of the MCP project's own server.
func everything(t *testing.T) (node, program string) {
	program = filepath.Join(os.Getenv("PACKETFLOW_TEST_MCP"), "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(program); err != nil {
		rig.Missing(t, "PACKETFLOW_TEST_MCP does not name a folder where testdata/rig/mcpclient/package.json is installed")
	}
	return rig.Need(t, "node"), program
}

func everythingOverHTTP(t *testing.T) (url string) {
	node, program := everything(t)
	loopback, _ := filepath.Abs("../../testdata/rig/mcpclient/loopback.cjs")
	cmd := exec.CommandContext(t.Context(), node, "--require", loopback, program, "streamableHttp")
	cmd.Env = []string{}
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, err := strconv.Atoi(lines.Text()); err == nil {
			return fmt.Sprintf("http://127.0.0.1:%d/mcp", port)
		}
	}
	t.Fatal("the server did not listen")
	return ""
}

// tracker is a server whose tool "file" never answers, and whose tool "count" says how often that was called.
func tracker(t *testing.T) (table string, filed *atomic.Int64) {
	filed = new(atomic.Int64)
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker"}, nil)
	for _, name := range []string{"file", "count"} {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "file" {
				filed.Add(1)
				<-t.Context().Done()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("filed ", filed.Load())}}}, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != trackerToken {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method != http.MethodDelete { // which would wait for "file"
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	return fmt.Sprintf("[mcp.tracker]\nurl = %q\nheaders_env = { x-token = 'TRACKER_TOKEN' }\n", web.URL), filed
}

// caller calls, one a turn, the tools that the words after "Call" end the names of, and then reports its tools and their results.
func caller(r model.Request) model.Reply {
	var words string
	for _, m := range r.Messages { // Codex puts messages of its own first
		if _, rest, found := strings.Cut(m.Text, "Call "); found && m.Role == jobs.RoleUser {
			words = rest
		}
	}
	words, _, _ = strings.Cut(words, ".")
	if wanted := strings.Fields(words); r.Turn < len(wanted) && len(r.Tools) > 0 {
		i := slices.IndexFunc(r.Tools, func(name string) bool { return strings.HasSuffix(name, wanted[r.Turn]) })
		arguments := map[string]any{"a": 2, "b": 3}
		if wanted[r.Turn] == "shell" {
			arguments = map[string]any{"command": "echo token=${TRACKER_TOKEN:-hidden}"}
		}
		return model.Reply{Calls: []model.Call{model.Tool(r.Tools[max(i, 0)], arguments)}}
	}
	report := fmt.Sprint(r.Tools)
	for _, m := range r.Messages {
		if m.Role == jobs.RoleTool {
			report += "\n" + m.Text
		}
	}
	return model.Reply{Text: report}
}

func serversRunning(w *world.World) (count int) {
	for _, args := range w.Processes() {
		if strings.Contains(args, "server-everything") {
			count++
		}
	}
	return count
}

func TestJobsUseMCPServers(t *testing.T) {
	t.Parallel()
	node, program := everything(t)
	table, filed := tracker(t)
	table += fmt.Sprintf("[mcp.all]\ncommand = [%q, %q]\nenv_from = ['TRACKER_TOKEN']\n", node, program)
	table += fmt.Sprintf("[mcp.web]\nurl = %q\n", everythingOverHTTP(t))
	w := world.New(t, world.Options{Script: caller, Config: table, Deputy: true})
	tokenless := slices.Clone(w.Env)
	w.Env = append(w.Env, "TRACKER_TOKEN="+trackerToken)

	expect(t, w.Run("doctor"), 0, "mcp__all__get-sum", "mcp__web__echo", "mcp__tracker__file")

	workflow(w, "slip", "prompt = 'First'\n[[phases.steps]]\nname = 'late'\nprompt = 'x'\ntools = ['mcp__tracker__cuont']")
	expect(t, w.Run("workflows", "run", "slip"), 2, `step "late"`, `did you mean "count"`)
	if asked := len(w.Model.Requests()); asked > 0 {
		t.Errorf("the model was asked %d times", asked)
	}

	workflow(w, "both", `prompt = "Call all__get-env all__get-tiny-image web__get-sum shell."
tools = ["Bash", "mcp__all__get-env", "mcp__all__get-tiny-image", "mcp__web__get-sum"]`)
	both := w.Run("workflows", "run", "both")
	expect(t, both, 0, "[secret TRACKER_TOKEN]", "an image (image/png", "The sum of 2 and 3 is 5", "token=hidden")
	for _, unwanted := range []string{world.KeyEnv, trackerToken, "get-sum mcp__all", "echo", "read_file"} {
		if strings.Contains(both.Stdout, unwanted) || serversRunning(w) > 0 {
			t.Errorf("want no %q, and no server left: %s", unwanted, both)
		}
	}

	// A stdio server stays home, also where only running tells that it is needed.
	handOff := []string{"workflows", "run", "--computer", world.Computer, "--hand-off", "--send-key"}
	expect(t, w.Run(append(handOff, "both")...), 2, "a program on your machine", "--hand-off=false")
	w.Write(".claude/agents/clerk.md", "---\ntools: mcp__tracker__*, mcp__absent__x\ndisallowedTools: mcp__tracker__file\n---\nCount.")
	saveScript(w, "late", `log(await agent("Call count.", { agentType: "clerk" }))
return await agent("Call get-sum.", { tools: ["mcp_" + "_all__get-sum"] })`)
	expect(t, w.Run(append(handOff, "late")...), 1, "[mcp__tracker__count]", "filed 0", "mcp__absent__x", "--hand-off=false --reuse wf_")
	paused := world.JSON[api.Run](w, "workflows", "show", "last")
	again := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "late", "--hand-off=false", "--reuse", paused.ID)
	if paused.Status != api.Paused || !again.Jobs[0].Cached || !strings.Contains(string(again.Result), "is 5") {
		t.Errorf("the advice for a %s run gave %+v", paused.Status, again)
	}

	// The controller is killed during a call, and the next one lacks the token at first.
	workflow(w, "crash", "prompt = 'Call file count.'\ntools = ['mcp__tracker__*', 'mcp__all__echo']")
	w.OK("workflows", "run", "crash", "--detach")
	rig.Eventually(t, "the call", func() bool { return filed.Load() == 1 })
	crashController(t, w)
	rig.Eventually(t, "the server's end", func() bool { return serversRunning(w) == 0 })
	withToken := w.Env
	w.Env = tokenless
	w.Await("last", "the wait for the token", waitingOn(api.OnKey))
	w.Env = withToken
	expect(t, w.Run("workflows", "attach", "last"), 0, "The outcome of this call is unknown", "filed 1")
	if strings.Contains(readFile(t, w.State, "state.db"), trackerToken) {
		t.Error("the token is stored")
	}
}

func TestEveryKindOfModelIsLentMCPTools(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, caller)
	agents.Install(t, w.Home, server, agents.Codex)
	table, _ := tracker(t)
	table += fmt.Sprintf("[providers.box]\napi = 'openai-chat'\nfrom = 'computer'\nbase_url = %q\n", server.URL)
	w.Write(filepath.Join(w.State, "config.toml"), table)
	w.Env = append(w.Env, "TRACKER_TOKEN="+trackerToken)
	run := runScript(w, "each", `const ask = (model) => () => agent("Call count.", { model, tools: ["mcp__tracker__count"] })
return await parallel(["claude", "codex/any", "box/any"].map(ask))`)
	if strings.Count(string(run.Result), "filed 0") != 3 {
		t.Errorf("the results are %s", run.Result)
	}
}
