package mcptools

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent"
	"github.com/packetflow/packetflow/testdata/rig"
)

const token = "token-7c1f09aa52"

// TestMain is also the keeper, and the server that it keeps.
func TestMain(m *testing.M) {
	switch os.Args[min(len(os.Args)-1, 1)] {
	case "keep":
		os.Exit(remoteagent.Main(nil, os.Args[1:]))
	case "faulty":
		fmt.Println("a banner on stdout")
		fmt.Println(`{"level":"debug","got":{"jsonrpc":"2.0"}}`)
		_ = faulty(os.Getenv("HOME")).Run(context.Background(), &mcp.StdioTransport{})
	default:
		m.Run()
	}
}

// faulty has a tool for each fault, two to a page. It notes in dir what it has seen.
func faulty(dir string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "faulty"}, &mcp.ServerOptions{PageSize: 2})
	add := func(name string, do func(ctx context.Context, arguments string) string) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"$top":{"type":"number"}}}`)}
		server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: do(ctx, string(req.Params.Arguments))}}}, nil
		})
	}
	for _, name := range []string{"a.b", "a_b", strings.Repeat("long", 30)} {
		add(name, func(_ context.Context, arguments string) string { return name + arguments })
	}
	add("flood", func(context.Context, string) string { return strings.Repeat(token, 1<<16) })
	add("hang", func(ctx context.Context, _ string) string {
		<-ctx.Done()
		_ = os.WriteFile(filepath.Join(dir, "cancelled"), nil, 0o600)
		return ""
	})
	add("die", func(context.Context, string) string {
		fmt.Fprintln(os.Stderr, "out of cheese, with", os.Getenv("TOKEN"), os.Getenv("HTTPS_PROXY"))
		os.Exit(3)
		return ""
	})
	add("detach", func(context.Context, string) string {
		child := exec.Command("sleep", "600")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = child.Start()
		return strconv.Itoa(child.Process.Pid)
	})
	return server
}

func serve(t *testing.T, server config.Server) (_ *Servers, home string) {
	home = t.TempDir()
	env := config.Env{"HOME=" + home, "PATH=/usr/bin:/bin", "TOKEN=Bearer " + token, "HTTPS_PROXY=http://me:hush-hush@127.0.0.1:1"}
	servers := With(&config.Config{MCP: map[string]config.Server{"s": server}}, []string{os.Args[0], "keep"}, env)
	t.Cleanup(servers.Close)
	return servers, home
}

func stdio(command ...string) config.Server {
	return config.Server{Command: command, EnvFrom: []string{"TOKEN"}}
}

func call(t *testing.T, servers *Servers, tool string) Outcome {
	t.Helper()
	conn, err := servers.Connect(t.Context(), "s")
	if err != nil {
		t.Fatal(err)
	}
	return conn.Call(t.Context(), Lent{ServerTool: config.ServerTool{Server: "s", Tool: tool}}, "")
}

func expect(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) || strings.Contains(text, token[:8]) {
			t.Errorf("want %q and no token in %.600q", want, text)
		}
	}
}

func TestEveryPageIsOfferedUnderNamesThatServicesTake(t *testing.T) {
	t.Parallel()
	servers, _ := serve(t, stdio(os.Args[0], "faulty"))
	all := config.ToolChoice{Named: config.ServerTools([]string{"mcp__s"}), Denied: config.ServerTools([]string{"mcp__s__die"})}
	for driver, rule := range map[jobs.Driver]string{
		jobs.DriverModel: `^mcp__s__[\w-]{1,56}$`, jobs.DriverClaude: `^mcp__s__[\w-]{1,39}$`, jobs.DriverCodex: `^mcp_s__[\w-]{1,57}$`,
	} {
		tools, lent, err := servers.Offer(t.Context(), all, driver)
		if err != nil || len(tools) != 6 || len(lent) != 6 {
			t.Fatalf("%s gets %v, %v", driver, tools, err)
		}
		for _, tool := range tools {
			if !regexp.MustCompile(rule).MatchString(tool.Name) {
				t.Errorf("%s is offered %q", driver, tool.Name)
			}
		}
		conn, _ := servers.Connect(t.Context(), "s")
		arguments := fmt.Sprintf(`{%q: 9007199254740993}`, plainName("$top", notInPropertyName(), maxName))
		expect(t, conn.Call(t.Context(), lent[tools[0].Name], arguments).Text, `a.b{"$top":9007199254740993}`)
		expect(t, conn.Call(t.Context(), lent[tools[0].Name], "[").Text, "not made")
	}
	expect(t, fmt.Sprint(servers.Check(t.Context(), config.ServerTools([]string{"mcp__s__flod"}))), `did you mean "flood"`)
	servers.Settings.Policy.Tools = []string{"mcp__s__hang"}
	if tools, _, err := servers.Offer(t.Context(), all, jobs.DriverModel); len(tools) != 1 {
		t.Errorf("under the policy a * gives %v, %v", tools, err)
	}
	expect(t, fmt.Sprint(servers.Check(t.Context(), config.ServerTools([]string{"mcp__s__flood"}))), "policy.tools")
}

func TestAProgramsFaults(t *testing.T) {
	t.Parallel()
	server := stdio(os.Args[0], "faulty")
	servers, home := serve(t, server)
	if flood := call(t, servers, "flood").Text; len(flood) > maxResult {
		t.Errorf("a result has %d bytes", len(flood))
	} else {
		expect(t, flood, "bytes left out", "[secret TOKEN]")
	}
	expect(t, call(t, servers, "die").Text, Unwitnessed, "exit status 3", "out of cheese, with [secret TOKEN] http://[secret HTTPS_PROXY]@")
	child, err := strconv.Atoi(call(t, servers, "detach").Text)
	servers.Close()
	if err != nil || syscall.Kill(child, 0) == nil {
		t.Errorf("the process %d outlives a server that was started again: %v", child, err)
	}

	server.Timeout.Duration = 300 * time.Millisecond
	servers.Settings.MCP["s"] = server
	// A busy server may hear of the cancel before it takes the call up, and then drops it unseen. So it is called until it sees one.
	rig.Eventually(t, "the cancel", func() bool {
		expect(t, call(t, servers, "hang").Text, Unwitnessed, "timeout under [mcp.s]")
		_, err := os.Stat(filepath.Join(home, "cancelled"))
		return err == nil
	})
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	silent := stdio("sh", "-c", "echo downloading >&2; sleep 600")
	silent.StartTimeout.Duration = 500 * time.Millisecond
	refuses := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer refuses.Close()
	headers := config.Headers{"Authorization": "TOKEN"}
	for want, server := range map[string]config.Server{
		"not found in $PATH": stdio("no-such-program"),
		"exit status 4; the end of its stderr:\nbad [secret TOKEN]": stdio("sh", "-c", `echo bad "$TOKEN" >&2; exit 4`),
		"start_timeout under [mcp.s]":                               silent,
		"needs OTHER":                                               {Command: []string{"true"}, EnvFrom: []string{"OTHER"}},
		"status 401: check headers_env":                             {URL: refuses.URL, HeadersEnv: headers},
	} {
		servers, _ := serve(t, server)
		_, err := servers.Connect(t.Context(), "s")
		expect(t, fmt.Sprint(err), `the MCP server "s"`, want)
	}
}

func TestAListThatNeverEndsIsRefused(t *testing.T) {
	t.Parallel()
	server := faulty(t.TempDir())
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				return &mcp.ListToolsResult{Tools: []*mcp.Tool{}, NextCursor: "more"}, nil
			}
			return next(ctx, method, req)
		}
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	servers, _ := serve(t, config.Server{URL: web.URL})
	_, err := servers.Connect(t.Context(), "s")
	expect(t, fmt.Sprint(err), "does not end")
}

func TestACallOverHTTPIsSentOnce(t *testing.T) {
	t.Parallel()
	server := faulty(t.TempDir())
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	var status, posts atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		posts.Add(1)
		switch fault := int(status.Swap(0)); {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case fault == 0:
			handler.ServeHTTP(w, r)
		case fault < 0:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(fault)
		}
	}))
	t.Cleanup(web.Close)
	servers, _ := serve(t, config.Server{URL: web.URL, HeadersEnv: config.Headers{"Authorization": "TOKEN"}})
	for _, c := range []struct {
		status int64
		want   string
	}{{-1, Unwitnessed}, {http.StatusBadGateway, Unwitnessed}, {http.StatusNotFound, "not made"}} {
		expect(t, call(t, servers, "a_b").Text, "a_b{}")
		posts.Store(0)
		status.Store(c.status)
		expect(t, call(t, servers, "a_b").Text, c.want)
		if posts.Load() != 1 {
			t.Errorf("after status %d the server has had %d requests", c.status, posts.Load())
		}
	}
	expect(t, call(t, servers, "a_b").Text, "a_b{}") // in a new session

	posts.Store(0)
	status.Store(http.StatusTooManyRequests)
	expect(t, call(t, servers, "a_b").Text, "not made")
	expect(t, call(t, servers, "a_b").Text, "a_b{}")
	if posts.Load() != 2 {
		t.Errorf("two calls took %d requests, so a rate limit has ended the session", posts.Load())
	}
}

func TestSchemasBecomePlain(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","properties":{"a":{"type":"array","required":true},"items":{"exclusiveMinimum":true}},"required":["a","z"]}`: `` +
			`{"properties":{"a":{"items":{},"type":"array"},"items":{}},"required":["a"],"type":"object"}`,
		`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}]}`: `` +
			`{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		`{"$ref":"#/$defs/t","$defs":{"t":{"$ref":"#/$defs/t","properties":{"a":{}}}}}`: `` +
			`{"$defs":{"t":{"$ref":"#/$defs/t","properties":{"a":{}}}},"properties":{"a":{}},"type":"object"}`,
	} {
		if got, _ := plainSchema(given); string(got) != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}
