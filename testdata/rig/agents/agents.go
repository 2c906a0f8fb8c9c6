// Package agents sets up the real Claude Code, Codex and opencode programs to
// talk to the scripted model server. They call home by default, so a test first
// moves to a network namespace that has only loopback:
//
//	func TestX(t *testing.T) {
//		if !agents.Isolate(t) {
//			return
//		}
//		bin := agents.Install(t, home, server, agents.Claude)
//
// To install them, copy package.json to the folder that PACKETFLOW_TEST_AGENTS
// names, and run `npm install --ignore-scripts --no-package-lock` there.
package agents

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// The programs.
const (
	Claude   = "claude"
	Codex    = "codex"
	Opencode = "opencode"
)

// Key is what the programs send to the server.
const Key = "scripted-login"

// OpencodeModel is a model that opencode can choose instead of its default.
const OpencodeModel = "scripted/other"

// path finds a program's own binary, so that neither Node.js nor an install
// script has to run.
func path(t testing.TB, program string) string {
	t.Helper()
	dir := os.Getenv("PACKETFLOW_TEST_AGENTS")
	if dir == "" {
		rig.Missing(t, "PACKETFLOW_TEST_AGENTS does not name a folder with the coding agents; see docs/contributing.md")
	}
	platform := "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	found, _ := filepath.Glob(filepath.Join(dir, "node_modules", map[string]string{
		Claude:   "@anthropic-ai/claude-code-" + platform + "/claude",
		Codex:    "@openai/codex-" + platform + "/vendor/*/bin/codex",
		Opencode: "opencode-" + platform + "/bin/opencode",
	}[program]))
	if len(found) == 0 {
		rig.Missing(t, program+" is not installed in "+dir)
	}
	return found[0]
}

// Install links programs into a folder of home, which it returns for the front
// of PATH. It logs them in to server, unless that is nil.
func Install(t testing.TB, home string, server *model.Server, programs ...string) (bin string) {
	t.Helper()
	if !isolated() {
		t.Fatal("a coding agent must not run with a network; call agents.Isolate first")
	}
	bin = filepath.Join(home, "bin")
	for _, program := range programs {
		if err := errors.Join(os.MkdirAll(bin, 0o755), os.Symlink(path(t, program), filepath.Join(bin, program))); err != nil {
			t.Fatal(err)
		}
		if server != nil {
			LogIn(t, home, server, program)
		}
	}
	return bin
}

// LogIn points a program at server, and has it retry nothing.
func LogIn(t testing.TB, home string, server *model.Server, program string) {
	t.Helper()
	name, text := settings(program, server)
	name = filepath.Join(home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func settings(program string, server *model.Server) (name, text string) {
	switch program {
	case Claude:
		return ".claude/settings.json", fmt.Sprintf(`{"env": {
			"ANTHROPIC_BASE_URL": %q, "ANTHROPIC_AUTH_TOKEN": %q,
			"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"
		}}`, server.Origin, Key)
	case Codex:
		return ".codex/config.toml", fmt.Sprintf(`
			model_provider = "scripted"
			[model_providers.scripted]
			name = "scripted"
			base_url = %q
			experimental_bearer_token = %q
			wire_api = "responses"
			request_max_retries = 0
			stream_max_retries = 0
		`, server.URL, Key)
	}
	return ".config/opencode/opencode.json", fmt.Sprintf(`{
		"model": "scripted/usual", "enabled_providers": ["scripted"], "autoupdate": false, "snapshot": false,
		"agent": {"title": {"disable": true}},
		"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": %q},
			"models": {"usual": {}, "other": {"reasoning": true}}
		}}
	}`, server.URL, Key)
}

// Call makes a call of one of packetflow's tools, by the name that r offers it under.
func Call(r model.Request, tool string, arguments any) model.Call {
	if lent := "mcp__packetflow__" + tool; slices.Contains(r.Tools, lent) {
		tool = lent
	}
	return model.Tool(tool, arguments)
}

// Shell makes a call of whichever tool of r runs commands.
func Shell(r model.Request, command string) model.Call {
	switch {
	case slices.Contains(r.Tools, "Bash"):
		return model.Tool("Bash", map[string]string{"command": command})
	case slices.Contains(r.Tools, "bash"):
		return model.Tool("bash", map[string]string{"command": command, "description": "a command"})
	// Codex's newer models find their tools in the description of one that runs JavaScript.
	case slices.Contains(r.Tools, "exec_command") || bytes.Contains(r.Body, []byte("### `exec_command`")):
		return model.Tool("exec_command", map[string]any{"cmd": command, "yield_time_ms": 30_000})
	}
	return Call(r, jobs.ToolShell, map[string]string{"command": command})
}
