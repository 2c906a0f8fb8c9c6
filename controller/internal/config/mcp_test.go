package config

import (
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
	} {
		_, err := loadOpenAI(t, table)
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
