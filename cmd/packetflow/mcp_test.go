package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// mcpClient is the MCP project's TypeScript client, connected to packetflow mcp.
type mcpClient struct {
	t     *testing.T
	in    *json.Encoder
	out   *json.Decoder
	tools gjson.Result
}

func connectMCP(t *testing.T, w *world.World, flags ...string) *mcpClient {
	t.Helper()
	node, installed := rig.Need(t, "node"), os.Getenv("PACKETFLOW_TEST_MCP")
	if installed == "" {
		rig.Missing(t, "PACKETFLOW_TEST_MCP does not name a folder where testdata/rig/mcpclient/package.json is installed")
	}
	driver, _ := filepath.Abs("../../testdata/rig/mcpclient/client.mjs")
	cmd := w.Command()
	cmd.Path, cmd.Args, cmd.Stderr = node, append([]string{node, driver, installed, w.Binary, "mcp"}, flags...), t.Output()
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the client: %v", err)
		}
	})
	c := &mcpClient{t: t, in: json.NewEncoder(stdin), out: json.NewDecoder(stdout)}
	c.tools = c.read().Get("tools")
	return c
}

func (c *mcpClient) read() gjson.Result {
	c.t.Helper()
	var line json.RawMessage
	if err := c.out.Decode(&line); err != nil {
		c.t.Fatal(err)
	}
	return gjson.ParseBytes(line)
}

func (c *mcpClient) try(tool string, arguments toolArgs) gjson.Result {
	c.t.Helper()
	if err := c.in.Encode(toolArgs{"name": tool, "arguments": arguments}); err != nil {
		c.t.Fatal(err)
	}
	return c.read()
}

func (c *mcpClient) call(tool string, arguments toolArgs) gjson.Result {
	c.t.Helper()
	result := c.try(tool, arguments)
	if result.Get("isError").Bool() || !sameJSON(result.Get("content.0.text").Str, result.Get("structuredContent").Raw) {
		c.t.Fatalf("%s: %s", tool, result.Raw)
	}
	return result.Get("structuredContent")
}

func (c *mcpClient) refused(tool string, arguments toolArgs, want string) {
	c.t.Helper()
	if result := c.try(tool, arguments); !result.Get("isError").Bool() || !strings.Contains(result.Get("content.0.text").Str, want) {
		c.t.Errorf("%s: want an error with %q, got %.500s", tool, want, result.Raw)
	}
}

// finish calls Workflow, and expects the run to end with this result.
func (c *mcpClient) finish(arguments toolArgs, want string) (reply, ended gjson.Result) {
	c.t.Helper()
	reply = c.call("Workflow", arguments)
	ended = c.call("wait_run", toolArgs{"runId": reply.Get("runId").Str, "timeoutSeconds": 100})
	if !sameJSON(ended.Get("result").Raw, want) {
		c.t.Fatalf("want %s: %s", want, ended.Raw)
	}
	return reply, ended
}

func TestTheWorkflowToolOverMCP(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient, Project: calculator})
	expect(t, w.Run("mcp", "--computer", "gpu-bx"), 2, `unknown computer "gpu-bx"`)
	examples := fenced(t, "mcp.md", "json")
	registered := gjson.Get(examples[0], "mcpServers.packetflow.args").Array()
	c := connectMCP(t, w, registered[1].Str, registered[2].Str)

	tool := c.tools.Get(`#(name=="Workflow")`)
	schema := tool.Get("inputSchema")
	if len(c.tools.Array()) != 8 || !strings.Contains(tool.Get("description").Str, "ONLY when the user has asked") ||
		len(schema.Get("properties").Map()) != 5 ||
		schema.Get("additionalProperties").Raw != "false" || schema.Get("properties.script.maxLength").Int() != 524288 ||
		schema.Get("required").Exists() {
		t.Errorf("the tools are %s", c.tools.Raw)
	}

	// An inline script is stored, and the stored file is the one to edit.
	reply, ended := c.finish(toolArgs{"script": scriptText("inline", "await agent(args.word); oops()"), "name": "survey",
		"args": toolArgs{"word": "hi"}}, `null`)
	id, path := reply.Get("runId").Str, reply.Get("scriptPath").Str
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || !strings.HasPrefix(path, w.State+"/scripts/mcp_") ||
		reply.Get("status").Str != "backgrounded" || len(reply.Map()) != 5 ||
		ended.Get("status").Str != "paused" || ended.Get("failure.line").Int() != 2 || ended.Get("computer").Str != world.Computer {
		t.Fatalf("%s\n%s\n%v", reply.Raw, ended.Raw, err)
	}
	for key := range gjson.Parse(examples[1]).Map() {
		if !reply.Get(key).Exists() {
			t.Errorf("mcp.md shows a reply with %s: %s", key, reply.Raw)
		}
	}
	w.Write(path, scriptText("inline", "return await agent(args.word)"))
	c.finish(toolArgs{"resumeFromRunId": id}, `"You said: hi"`)
	c.finish(toolArgs{"resumeFromRunId": id, "scriptPath": path}, `"You said: hi"`)
	reply, ended = c.finish(toolArgs{"resumeFromRunId": id, "script": scriptText("inline", "return [await agent('hi'), args]"), "args": 2},
		`["You said: hi", 2]`)
	if reply.Get("runId").Str != id || ended.Get("stats.agents.cached").Int() != 1 || len(w.Model.Requests()) != 1 ||
		world.JSON[api.Run](w, "workflows", "show", id).Source.Scope != "inline" {
		t.Errorf("%s\n%s", reply.Raw, ended.Raw)
	}

	saveScript(w, "saved", `return "saved"`)
	workflow(w, "echo", shell("printf %s {{.inputs.n}}"))
	w.Write(w.Root+"/.zcode/workflows/theirs.workflow.js", scriptText("theirs", `return await sh("pwd")`))
	c.finish(toolArgs{"scriptPath": ".zcode/workflows/saved.workflow.js", "script": "ignored", "name": "ignored"}, `"saved"`)
	c.finish(toolArgs{"name": "theirs"}, `"`+w.Root+`\n"`)
	c.finish(toolArgs{"name": "echo", "args": toolArgs{"n": 7}}, `"7"`)
	if listed := c.call("list_workflows", nil); listed.Get(`workflows.#(name=="theirs").scope`).Str != "remote-project" {
		t.Errorf("%s", listed.Raw)
	}

	workflow(w, "weak", writing+shell("rm test_calc.py"))
	_, ended = c.finish(toolArgs{"name": "weak"}, `""`)
	mentionsAll(t, ended.Get("notes").Raw, "weakens tests: test_calc.py (deleted)")

	local := world.JSON[api.Run](w, "workflows", "run", "saved")
	c.refused("Workflow", toolArgs{"resumeFromRunId": local.ID}, "only on gpu-box")
	c.refused("stop_run", toolArgs{"runId": local.ID}, "only on gpu-box")
	c.refused("Workflow", toolArgs{"name": "saved", "computer": "local"}, "computer")
	c.refused("Workflow", toolArgs{}, "at least one")
	c.refused("Workflow", toolArgs{"resumeFromRunId": "last"}, "resumeFromRunId")
	c.refused("Workflow", toolArgs{"name": "./saved.js"}, "scriptPath")
	c.refused("Workflow", toolArgs{"script": scriptText("bad", "const =")}, ":2")
	c.refused("Workflow", toolArgs{"script": strings.Repeat("x", 524289)}, "maxLength")

	slow := toolArgs{"runId": c.call("Workflow", toolArgs{"script": scriptText("slow", `await sh("sleep 600")`)}).Get("runId").Str}
	waited := c.try("wait_run", toolArgs{"runId": slow["runId"], "timeoutSeconds": 1})
	if waited.Get("structuredContent.status").Str != "running" {
		t.Errorf("%s", waited.Raw)
	}
	stopped, shown := c.call("stop_run", slow), c.call("show_run", slow)
	if stopped.Get("status").Str != "cancelled" || shown.Get("status").Str != "cancelled" {
		t.Errorf("%s\n%s", stopped.Raw, shown.Raw)
	}
}
