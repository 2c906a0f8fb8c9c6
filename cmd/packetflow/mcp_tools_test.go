package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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

// tracker is a server whose tool "file" answers only when it is released, and whose tool "count" says how often that was called.
type tracker struct {
	table                     string
	filed, cancelled, clients atomic.Int64
	release                   chan struct{}
}

func startTracker(t *testing.T) *tracker {
	k := &tracker{release: make(chan struct{})}
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker"}, &mcp.ServerOptions{
		InitializedHandler: func(context.Context, *mcp.InitializedRequest) { k.clients.Add(1) },
	})
	for _, name := range []string{"file", "count"} {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
		server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "file" {
				k.filed.Add(1)
				select {
				case <-ctx.Done():
					k.cancelled.Add(1)
				case <-k.release:
				case <-t.Context().Done():
				}
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("filed ", k.filed.Load())}}}, nil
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
	k.table = fmt.Sprintf("[mcp.tracker]\nurl = %q\nheaders_env = { x-token = 'TRACKER_TOKEN' }\n", web.URL)
	return k
}

// awaitFile returns once "file" has been called so many times in all.
func (k *tracker) awaitFile(t *testing.T, times int64) {
	t.Helper()
	rig.Eventually(t, "the call", func() bool { return k.filed.Load() == times })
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
		return callsTool(r.Tools[max(i, 0)], arguments)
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
	tracker := startTracker(t)
	table := tracker.table + fmt.Sprintf("[mcp.all]\ncommand = [%q, %q]\nenv_from = ['TRACKER_TOKEN']\n", node, program)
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

	aHandOffWaitsForACall(t, w, tracker)
	aStoppedCallIsCancelledAndNotRepeated(t, w, tracker)
	aComputersFilesNeedThePolicy(t, w, tracker)

	// The controller is killed during a call, and the next one lacks the token at first.
	workflow(w, "crash", "prompt = 'Call file count.'\ntools = ['mcp__tracker__*', 'mcp__all__echo']")
	w.OK("workflows", "run", "crash", "--detach")
	tracker.awaitFile(t, 3)
	crashController(t, w)
	rig.Eventually(t, "the server's end", func() bool { return serversRunning(w) == 0 })
	withToken := w.Env
	w.Env = tokenless
	w.Await("last", "the wait for the token", waitingOn(api.OnKey))
	w.Env = withToken
	expect(t, w.Run("workflows", "attach", "last"), 0, "The outcome of this call is unknown", "filed 3")
	if strings.Contains(readFile(t, w.State, "state.db"), trackerToken) {
		t.Error("the token is stored")
	}
}

func aHandOffWaitsForACall(t *testing.T, w *world.World, tracker *tracker) {
	workflow(w, "moves", "prompt = 'Call file count.'\ntools = ['mcp__tracker__*']"+then("gate")+shell(awaitGate))
	w.OK("workflows", "run", "--computer", world.Computer, "moves", "--detach")
	tracker.awaitFile(t, 1)
	expect(t, w.Run("workflows", "hand-off", "last"), 2, "TRACKER_TOKEN")
	clients := tracker.clients.Load()
	handOff := w.Start("workflows", "hand-off", "last", "--send-key")
	rig.Eventually(t, "the deputy's check", func() bool { return tracker.clients.Load() > clients })
	time.Sleep(200 * time.Millisecond) // in which a hand-off that did not wait would give the call up
	select {
	case tracker.release <- struct{}{}:
	case <-time.After(time.Minute):
		t.Fatal("the call was given up")
	}
	expect(t, handOff.Wait(), 0, "safe to shut")
	openGateThere(w)
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	expect(t, w.Run("jobs", "show", run.Jobs[0].ID), 0, "filed 1")
	expect(t, w.Run("jobs", "logs", run.Jobs[0].ID), 0, "filed 1")
	if run.DrivenBy != world.Computer || tracker.filed.Load() != 1 || tracker.cancelled.Load() != 0 {
		t.Errorf("%q drove a run that filed %d times, and gave %d up", run.DrivenBy, tracker.filed.Load(), tracker.cancelled.Load())
	}
	scene{World: w, t: t}.expectNowhere("server-everything/dist/index.js\"]", "state.db", w.Box.Home)
}

func aStoppedCallIsCancelledAndNotRepeated(t *testing.T, w *world.World, tracker *tracker) {
	saveScript(w, "stops", `const said = await agent("Call file count.", { label: "clerk", tools: ["mcp__tracker__*"] })
if (!said) throw new Error("it was stopped")
return said`)
	w.OK("workflows", "run", "stops", "--detach")
	tracker.awaitFile(t, 2)
	w.OK("jobs", "stop", world.JSON[[]api.Job](w, "jobs", "list", "--run", "last")[0].ID)
	rig.Eventually(t, "the cancel", func() bool { return tracker.cancelled.Load() == 1 })
	w.Run("workflows", "attach", "last")
	expect(t, w.Run("workflows", "resume", "last"), 0, "all, some or none", "filed 2")
	// The follow-up has those tools and no other. Its conversation has had three turns.
	expect(t, w.Run("workflows", "continue", "last", "Call _ _ _ count."), 0, "[mcp__tracker__count mcp__tracker__file]",
		"filed 2\nfiled 2")
}

// A file of the computer's comes before the user's own of its name, so it could reach a server unnoticed.
func aComputersFilesNeedThePolicy(t *testing.T, w *world.World, tracker *tracker) {
	w.Write(filepath.Join(w.Root, ".packetcode/workflows/review.toml"), "schema_version = 1\n[[phases]]\nname = 'p'\n"+
		"[[phases.steps]]\nname = 's'\nprompt = 'Call count.'\ntools = ['mcp__tracker__count']\n")
	w.Write(filepath.Join(w.Root, ".claude/agents/Explore.md"), "---\ntools: mcp__tracker__count\n---\nCount.")
	saveScript(w, "explores", `return await agent("Call count.", { agentType: "Explore" })`)
	clients := tracker.clients.Load()
	expect(t, w.Run(onBox("review")...), 2, "review.toml comes from gpu-box")
	expect(t, w.Run(onBox("review", "--hand-off", "--send-key")...), 2, "review.toml comes from gpu-box")
	paused := w.Run(onBox("explores")...)
	expect(t, paused, 1, "Explore.md comes from gpu-box")
	if tracker.clients.Load() != clients {
		t.Error("the server was dialled")
	}
	settings := readFile(t, w.State, "config.toml")
	suggested := regexp.MustCompile(`tools = \[.*\]`).FindString(paused.Stdout + paused.Stderr)
	w.Write(filepath.Join(w.State, "config.toml"), settings+"\n[policy]\n"+suggested)
	expect(t, w.Run("workflows", "resume", "last"), 0, "filed 2")
	w.Write(filepath.Join(w.State, "config.toml"), settings)
}

// codeMode answers for Codex's newer models. Their one tool runs JavaScript, which calls all the others.
func codeMode(r model.Request) model.Reply {
	const event = "data: {\"type\":\"response.output_item.done\",\"item\":%s}\n\n" +
		"data: {\"type\":\"response.completed\",\"response\":{\"id\":\"r\"}}\n\n"
	for _, tool := range []string{"mcp_tracker__count", "shell", "submit_result"} {
		if !bytes.Contains(r.Body, []byte("### `"+tool+"`")) {
			return model.Reply{Status: http.StatusBadRequest, Text: "the model is not told of " + tool}
		}
	}
	call, _ := json.Marshal(map[string]string{"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": `
		const saw = [await tools.mcp_tracker__count({}), await tools.shell({command: "echo $DEPLOY"}), typeof tools.exec_command]
		await tools.submit_result({saw})`})
	return model.Reply{Status: http.StatusOK, Body: fmt.Sprintf(event, call)}
}

func TestEveryKindOfModelIsLentMCPTools(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, func(r model.Request) model.Reply {
		if slices.Contains(r.Tools, "exec") {
			return codeMode(r)
		}
		return caller(r)
	})
	agents.Install(t, w.Home, server, agents.Codex)
	table := startTracker(t).table + fmt.Sprintf("[providers.box]\napi = 'openai-chat'\nfrom = 'computer'\nbase_url = %q\n", server.URL)
	w.Write(filepath.Join(w.State, "config.toml"), table)
	w.Env = append(w.Env, "TRACKER_TOKEN="+trackerToken, "DEPLOY=deploy-81c0e7f2")
	run := runScript(w, "each", `const tools = ["mcp__tracker__count", "shell"]
const ask = (options) => () => agent("Call count.", { tools, ...options })
return await parallel([
  { model: "claude" }, { model: "codex/any" }, { model: "box/any" }, { model: "codex", schema: { type: "object" } },
].map(ask))`, "--secret", "DEPLOY")
	if strings.Count(string(run.Result), "filed 0") != 4 {
		t.Errorf("the results are %s: %v", run.Result, run.Log)
	}
	mentionsAll(t, string(run.Result), "[secret DEPLOY]", `"undefined"`)
}
