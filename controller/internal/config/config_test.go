package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/packetflow/packetflow/jobs"
)

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(home)
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	c.Path = ""
	return c
}

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../../docs/" + name + ".md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var example = regexp.MustCompile("(?s)```toml\n(.*?)```")

func TestTheDocsExamplesLoadHoweverTheyAreSaved(t *testing.T) {
	for _, name := range []string{"configuration", "providers", "coding-agents", "scripts"} {
		examples := example.FindAllStringSubmatch(page(t, name), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", name)
		}
		for _, match := range examples {
			clean := mustLoad(t, match[1])
			windows := strings.ReplaceAll(match[1], "\n", "\r\n")
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
			for _, saved := range []string{windows, "\ufeff" + windows, wide, strings.TrimSpace(match[1])} {
				if got := mustLoad(t, saved); !reflect.DeepEqual(got, clean) {
					t.Errorf("%q gives %+v, and not %+v", saved, got, clean)
				}
			}
		}
	}
}

func TestTheDocsGiveEachLimitAndItsDefault(t *testing.T) {
	_, section, _ := strings.Cut(page(t, "configuration"), "## `[limits]`")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)` \\| `(.*?)` \\|").FindAllStringSubmatch(section, -1)
	text := "[limits]\n"
	for _, row := range rows {
		text += row[1] + " = " + row[2] + "\n"
	}
	if got, want := mustLoad(t, text).Limits, Defaults("").Limits; got != want || len(rows) != reflect.TypeOf(want).NumField() {
		t.Errorf("%d rows give %+v, and the defaults are %+v", len(rows), got, want)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	const box = "[providers.box]\napi = \"openai-chat\"\n"
	const reachable = box + "base_url = \"http://127.0.0.1:1/v1\"\n"
	for text, want := range map[string]string{
		"default_modl = \"x\"":                           `did you mean "default_model"?`,
		"default_model = \"antropic/x\"":                 `did you mean "anthropic"?`,
		"default_model = \"shell/sh\"":                   "cannot be a run's model",
		"default_model = \"ollama\"":                     "has no default model",
		"\ndefault_model = gpt":                          "line 2",
		"[limits]\nconcurrent_jobs = 0":                  "at least 1",
		"[limits]\nconcurrent_jobs = \"4\"":              "limits.concurrent_jobs",
		"[limits]\ntoken_budget = -1":                    "cannot be negative",
		"[limits]\njob_timeout = 30":                     "write it with a unit",
		"[policy]\nshell = \"alow\"":                     `did you mean "allow"?`,
		"[policy]\nwritable = [\"data\"]":                "must start with / or ~/",
		"[computers.a.policy]\nask_timeout = \"1m\"":     "unknown key computers.a.policy.ask_timeout",
		"[providers.llama.cpp]\nfrom = \"computer\"":     `write [providers."llama.cpp"]`,
		"[computers.a]\nenv = { \"A=B\" = \"c\" }":       "not a variable's name",
		"[models]\nfast = \"nowhere/x\"":                 "models.fast: unknown provider",
		"[providers.box]":                                "api is missing",
		"[providers.x]\napi = \"acp\"":                   "needs a command",
		"[providers.anthropic]\nfrom = \"computer\"":     "OpenAI-compatible",
		box + "base_url = \"localhost:11434\"":           "http or https address",
		box + "base_url = \"http://me:sk-secret@host/\"": "must not hold a password",
		reachable + "api_key = \"sk-secret\"":            "keys are never stored",
		reachable + "api_key_env = \"sk-secret\"":        "and not the key",
		"# " + strings.Repeat("x", maxFileSize) + "\n":   "over the limit",
	} {
		_, err := load(t, text)
		if jobs.CodeOf(err) != jobs.CodeInvalid || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml") ||
			strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestAComputerCanOnlyTightenASetPermission(t *testing.T) {
	c := mustLoad(t, `
policy = { shell = "ask", network = "allow", writable = ["/a"] }
computers.box.policy = { shell = "allow", network = "deny", unconfined = "allow", writable = ["~/b"] }`)
	for _, want := range []struct {
		computer    string
		interactive bool
		jobs.Permissions
	}{
		{"box", false, jobs.Permissions{
			Shell: jobs.Ask, Write: jobs.Allow, Network: jobs.Deny, Unconfined: jobs.Allow, Writable: []string{"/a", "~/b"},
		}},
		{"other", false, jobs.Permissions{
			Shell: jobs.Ask, Write: jobs.Allow, Network: jobs.Allow, Unconfined: jobs.Deny, Writable: []string{"/a"},
		}},
		{"other", true, jobs.Permissions{
			Shell: jobs.Ask, Write: jobs.Ask, Network: jobs.Allow, Unconfined: jobs.Ask, Writable: []string{"/a"},
		}},
	} {
		if got := c.Permissions(want.computer, want.interactive); !reflect.DeepEqual(got, want.Permissions) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestKeysStayOutOfAJobsEnvironment(t *testing.T) {
	c := mustLoad(t, `
providers.here = { api = "openai-chat", base_url = "http://h/v1", api_key_env = "HERE_KEY" }
providers.there = { api = "openai-chat", base_url = "http://h/v1", api_key_env = "THERE_KEY", from = "computer" }`)
	user := Env{"PATH=/bin", "HERE_KEY=1", "THERE_KEY=2", "OPENAI_API_KEY=3"}
	if remote := c.JobEnv("box", false, user); remote.Base != nil {
		t.Errorf("a computer is sent %q", remote.Base)
	}
	// The local agent reads THERE_KEY itself, and hides it from commands.
	local := c.JobEnv("local", true, user)
	if !slices.Equal(local.Base, []string{"PATH=/bin", "THERE_KEY=2"}) || !slices.Contains(local.Hide, "THERE_KEY") {
		t.Errorf("a local job gets %+v", local)
	}
}

func TestAStepsModel(t *testing.T) {
	c := mustLoad(t, `
providers.box = { api = "openai-chat", base_url = "http://h/v1" }
models.fast = "box/small"`)
	run, err := c.Default("openrouter/vendor/large")
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ provider, model, want string }{
		{"", "", "openrouter/vendor/large"},
		{"", "fast", "box/small"},
		{"", "box/other", "box/other"},
		{"", "openai/gpt", "openrouter/openai/gpt"},
		{"shell", "", "shell/sh"},
		{"codex", "", "codex/default"},
	} {
		if got, err := c.Step(step.provider, step.model, run); err != nil || got.String() != step.want {
			t.Errorf("%+v: got %s, %v", step, got, err)
		}
	}
}

func TestAScriptsProviderTakesNoPasswordFromAVariable(t *testing.T) {
	env := Env{"ANTHROPIC_BASE_URL=http://me:secret@127.0.0.1:1"}
	_, err := Defaults("").For("box", env).Script("anthropic/x", Choice{}, nil)
	if err == nil || !strings.Contains(err.Error(), "must not hold a password") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
