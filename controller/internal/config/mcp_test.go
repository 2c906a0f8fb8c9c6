package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestBadServersAreRefusedAndNotRepeated(t *testing.T) {
	for table, want := range map[string]string{
		"[mcp.a]":                     "either a command",
		"[mcp.a__b]\ncommand = ['x']": "server's name",
		"[mcp.a]\ncommand = ['x']\nenv_from = ['sk-hush']": "names of variables",
		"[mcp.a]\ncommand = ['x']\nheaders_env.x = 'A'":    "takes env_from",
		"[mcp.a]\nurl = 'https://me:hush@a.test'":          "use headers_env",
		"[mcp.a]\nurl = 'https://a.test/mcp?token=hush'":   "use headers_env",
		"[mcp.a]\nurl = 'https://a.test'\nenvfrom = ['A']": `did you mean "env_from"`,

		"[mcp.a]\ncommand = 'npx'\nargs = ['-y']":      "mcp.a.command takes a list",
		"[mcp.a]\ncommand = ['npx']\nargs = ['-y']":    "go in command",
		"[mcp.a]\ncommand = ['x']\nenv = { T = hush }": "env_from",
		"[mcp.a]\ncommand = ['x']\nenv.T = '${T}'":     "as they are written",
		"[limits]\nmax_cost = '20'":                    "limits.max_cost takes dollars",
		"[prices.'openai/x']\ninput = '0.4'":           "input takes dollars",
	} {
		_, err := load(t, table)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", table, err, want)
		}
	}
}

func TestAServersTokenBelongsToItsCommand(t *testing.T) {
	env := Env{"TOKEN=hush", "PATH=/bin"}
	settings := func(program string) *Config {
		c := Defaults("")
		c.MCP = map[string]Server{"a": {Command: []string{program}, EnvFrom: []string{"TOKEN", "PATH"}}}
		return c.For("local", env)
	}
	run := settings("x")
	if job := Env(run.JobEnv("local", true, env).Base); !job.Lacks("TOKEN") || job.Lacks("PATH") {
		t.Errorf("a job gets %v", job)
	}
	if run.Borrow(env, run).Lacks("TOKEN") || !run.Borrow(env, settings("y")).Lacks("TOKEN") {
		t.Error("the token is not bound to its server")
	}
}

func TestWhatAComputerGetsOfTheServers(t *testing.T) {
	c := Defaults("")
	c.MCP = map[string]Server{
		"program": {Command: []string{"db", "hush"}, Env: map[string]string{"A": "hush"}, EnvFrom: []string{"DB"}},
		"near":    {URL: "http://localhost:3001/mcp"},
		"far":     {URL: "https://a.test/mcp", HeadersEnv: Headers{"Authorization": "WIKI"}},
	}
	c = c.For("box", Env{"DB=x", "WIKI=x"})
	sent := c.ForDeputy()
	if strings.Contains(fmt.Sprint(sent.MCP), "hush") || c.MCP["program"].Command == nil {
		t.Errorf("a deputy gets %v, and %v is left", sent.MCP, c.MCP)
	}
	if keys := c.SendableKeys(); !slices.Equal(keys, []string{"WIKI"}) {
		t.Errorf("%v may be sent", keys)
	}
	for elsewhere, want := range map[bool][]string{false: {"program"}, true: {"near", "program"}} {
		sent.Elsewhere = elsewhere
		refused := slices.DeleteFunc(sent.ServerNames(), func(name string) bool { return sent.CheckServerReachable(name) == nil })
		if !slices.Equal(refused, want) {
			t.Errorf("with Elsewhere %v, %v are refused", elsewhere, refused)
		}
	}
}

func TestAStarStandsForTheRestOfAToolsName(t *testing.T) {
	list := ServerTools([]string{"mcp__db__drop_*", "mcp__wiki"})
	for name, want := range map[string]bool{
		"mcp__db__drop_table": true, "mcp__db__read": false, "mcp__db__*": false, "mcp__wiki__x": true,
	} {
		if tool, _ := ParseServerTool(name); tool.In(list) != want {
			t.Errorf("%s is in %v: want %v", name, list, want)
		}
	}
}
