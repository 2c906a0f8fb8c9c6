package spec_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/packetflow/packetflow/spec"
)

const full = `schema_version = 1
description = "café"
[inputs]
target = ""
[[phases]]
name = "one"
continue_on_error = true
[[phases.steps]]
name = "find-bugs"
mode = "parallel"
fan_out = ["a", "b"]
provider = "x"
model = "y"
system_prompt = "be brief"
allow_write = true
timeout = "10m"
prompt = """
é {{.item}}
{{.inputs.task}}"""
` + verify + `prompt = "{{.result}}"
timeout = "90s"
[phases.steps.retry]
max = 2
[[phases]]
name = "two"
[[phases.steps]]
name = "show"
bind = "shown"
provider = "shell"
prompt = '''
echo {{.steps.find-bugs}}
'''
`

func TestParse(t *testing.T) {
	w := parse(t, full)
	a, b := w.Phases[0].Steps[0], w.Phases[1].Steps[0]
	if w.Name != "test" || w.Description != "café" || !w.Phases[0].ContinueOnError || w.Phases[1].ContinueOnError {
		t.Errorf("workflow: %+v", w)
	}
	if !a.Parallel || a.Bind != "find-bugs" || !slices.Equal(a.FanOut, []string{"a", "b"}) || a.Provider != "x" || a.Model != "y" ||
		a.SystemPrompt != "be brief" || !a.AllowWrite || a.Timeout != 10*time.Minute || a.MaxRetries != 2 ||
		a.Verify.Provider != "openai" || a.Verify.Model != "m" || a.Verify.Timeout != 90*time.Second {
		t.Errorf("first step: %+v", a)
	}
	if b.Parallel || b.Bind != "shown" || b.Model != "sh" || b.AllowWrite || b.Verify != nil || b.MaxRetries != 0 || b.Timeout != 0 {
		t.Errorf("second step: %+v", b)
	}
}

func TestWorstCase(t *testing.T) {
	if got := parse(t, full).WorstCase(); got != (2+1)*3+1 {
		t.Errorf("with a model verifier: %d", got)
	}
	if got := parse(t, strings.Replace(strings.Replace(full, "openai", "shell", 1), `"m"`, `"sh"`, 1)).WorstCase(); got != (2+2)*3+1 {
		t.Errorf("with a shell verifier for each candidate: %d", got)
	}
	if got := builtin(t, "fix").WorstCase(); got != 1+(1+1)*3 {
		t.Errorf("with a baseline: %d", got)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(full, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(full)
	for _, saved := range []string{crlf, "\ufeff" + crlf, little, big} {
		if text, err := spec.Text([]byte(saved)); text != full {
			t.Errorf("read %q, %v", text, err)
		}
		if got := parse(t, saved).Phases[0].Steps[0].Prompt.String(); got != "é {{.item}}\n{{.inputs.task}}" {
			t.Errorf("prompt %q", got)
		}
	}
}

func TestParseErrors(t *testing.T) {
	const (
		step  = head + "prompt = 'x'\n" // the next line is 7
		later = "\n[[phases.steps]]\nname = 'last'\nprompt = 'x'\n"
	)
	for _, c := range []struct{ text, at, want string }{
		{"", ": ", "schema_version is missing"},
		{"new = 1\nschema_version = 2", ":2:", "reads only version 1"},
		{"schema_version = '1'", ":1:", "whole number"},
		{"schema-version = 1", ":1:", `did you mean "schema_version"?`},
		{"schema_version = 1", ": ", "no phases"},
		{"schema_version = 1\ncomputer = 'box'", ":2:", "the valid ones are"},
		{"schema_version = 1\ninputs = 'a'", ":2:", "must be a table"},
		{"schema_version = 1\n[inputs]\nn = 3", ":3:", "n must be a string"},
		{"schema_version = 1\n[phases]\nname = 'p'", ":2:", "each under [[phases]]"},
		{"schema_version = 1\nphases = [1]", ":2:", "each under [[phases]]"},
		{"schema_version = 1\n[[phases]]\nname = 'p'", ":2:", `phase "p": there are no steps`},
		{"schema_version = 1\nphases = [\n{name = 'p', steps = [{nam = 'a'}]},\n]", ":2:", `did you mean "name"?`},
		{"schema_version = 1\n# caf\xe9", ":2:", "save the file as UTF-8"},
		{"\ufeffschema_version = 1\n# caf\xe9", ":2:", "save the file as UTF-8"},
		{head + `prompt = "C:\dir"`, ":6:", "keeps its backslashes"},
		{head + "promt = 'x'" + later, ":6:", `step "first": unknown key "promt"; did you mean "prompt"?`},
		{head + "Prompt = 'x'", ":6:", `did you mean "prompt"?`},
		{head + later, ":4:", "prompt is missing"},
		{head + "prompt = '''\n[[phases.steps]]\nmode = 1 ''''' # ]\n\"mode\" = 'paralel'" + later, ":9:", `did you mean "parallel"?`},
		{step + "prompt = 'y'", ":7:", "not valid TOML"},
		{step + "mode = 'parallel'", ":4:", "at least one value"},
		{step + "mode = 'parallel'\nfan_out = []", ":8:", "at least one value"},
		{step + "mode = 'parallel'\nfan_out = [1]", ":8:", "array of strings"},
		{step + "mode = 'parallel'\nfan_out = [" + strings.Repeat("'a',", 4097) + "]", ":8:", "limit of 4096"},
		{step + "fan_out = [\n'a',\n]", ":7:", `needs mode = "parallel"`},
		{step + "allow_write = 'true'" + later, ":7:", "true or false"},
		{step + "timeout = 10", ":7:", `such as "90s"`},
		{step + "timeout = '0s'", ":7:", "above zero"},
		{step + `bind = "a\nb"`, ":7:", "control character"},
		{step + "provider = 'shell'\nsystem_prompt = 'x'", ":8:", "no system_prompt"},
		{step + "provider = 'shell'\nmax_turns = 3", ":8:", "no max_turns"},
		{step + "gpus = -1", ":7:", "gpus must be from 0 to 1024"},
		{step + "gpus = 0.5", ":7:", "gpus must be a whole number"},
		{step + "max_turns = 0", ":7:", "at least 1"},
		{step + "[[phases]]\nname = 'q'\n[[phases.steps]]\nname = 'first'\nprompt = 'x'", ":10:", "same name"},
		{step + later + "bind = 'first'", ":11:", `already binds "first"`},
		{step + "retry.max = 1", ":7:", "add [phases.steps.verify]"},
		{step + "retry.keep = true", ":7:", "add [phases.steps.verify]"},
		{step + "retry.keep = 'yes'", ":7:", "true or false"},
		{step + "require_change = true", ":7:", "add allow_write = true"},
		{step + "baseline = true", ":7:", `unknown key "baseline"`},
		{step + verify + "prompt = 'x'\nbaseline = true", ":12:", `set provider = "shell"`},
		{step + "retry = { max = -1 }", ":7:", "negative"},
		{step + "[phases.steps.retry]\nmax = 101", ":8:", "limit of 100"},
		{step + "[phases.steps.retry]\nmax_retries = 1", ":8:", `did you mean "max"?`},
		{step + "[phases.steps.verify]", ":7:", "verify: prompt is missing"},
		{step + "[phases.steps.verify]\nprompt = 'x'", ":7:", "provider is missing"},
		{step + "[phases.steps.verify]\nprompt = 'x'\nprovider = 'shell'", ":7:", "model is missing"},
		{step + "[phases.steps.verify]\nprompt = 'x'\nprovider = 'shell'\nmodel = 'sh'", ":7:", "pass_contract is missing"},
		{step + strings.Replace(verify, "v1", "v2", 1) + "prompt = 'x'", ":10:", "unsupported pass_contract"},
		{step + verify + "allow_write = true", ":11:", `unknown key "allow_write"`},
		{head + "prompt = \"\"\"\n{{.inputs.a}}\\n\\n\nb \\\n {{.steps.last}}\"\"\"" + later, ":9:", `no earlier step binds "last"`},
		{head + "prompt = '''\n{{.inputs.a}}\n\n{{.inputs.b'''", ":9:", "unclosed action"},
		{step + "#" + strings.Repeat("x", spec.MaxFileSize), ": ", "limit of 1 MiB"},
	} {
		_, err := spec.Parse("w.toml", []byte(c.text))
		fails(t, err, "w.toml"+c.at, c.want)
		if fault := new(spec.Error); !errors.As(err, &fault) {
			t.Errorf("%v is not an *Error", err)
		}
	}
}

func TestResolve(t *testing.T) {
	w := parse(t, full)
	got, err := w.Resolve(map[string]string{"task": "t"})
	if !maps.Equal(got, map[string]string{"task": "t", "target": ""}) || !slices.Equal(w.Required(), []string{"task"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, _ = w.Resolve(map[string]string{"task": "", "target": "x"}); got["target"] != "x" || w.Inputs["target"] != "" {
		t.Errorf("got %v, and the defaults are now %v", got, w.Inputs)
	}
	_, err = w.Resolve(nil)
	fails(t, err, `add task="..."`)
	_, err = w.Resolve(map[string]string{"task": "t", "traget": "x"})
	fails(t, err, `did you mean "target"?`)
	_, err = parse(t, head+"prompt = 'x'").Resolve(map[string]string{"a": ""})
	fails(t, err, "takes no inputs")
	_, err = parse(t, head+"prompt = '{{.inputs.traget}}'\n[inputs]\ntarget = ''").Resolve(nil)
	fails(t, err, `if it means "target"`)
}

func TestNearest(t *testing.T) {
	valid := []string{"fix", "review", "review-changes", "survey", "a"}
	for word, want := range map[string]string{
		"reviw": "review", "SURVEY": "survey", "fxi": "fix", "changes": "review-changes", "deploy": "", "b": "", "": "",
	} {
		if got := spec.Nearest(word, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestExamplesParse(t *testing.T) {
	files, _ := filepath.Glob("../testdata/workflows/*.toml")
	for _, file := range files {
		source, err := spec.ReadPath(file)
		if err != nil {
			t.Fatal(err)
		}
		if w := parse(t, string(source.Data)); w.WorstCase() > 16 {
			t.Errorf("%s may need %d agents", file, w.WorstCase())
		}
	}
	page, err := os.ReadFile("../docs/workflows.md")
	blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(files) == 0 || len(blocks) == 0 {
		t.Fatalf("%d files and %d blocks: %v", len(files), len(blocks), err)
	}
	for _, block := range blocks {
		parse(t, string(block[1]))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(full)
	f.Add("schema_version = 1\nphases = [{name = 'p', steps = [{name = 'a', prompt = '{{.x}}'}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := spec.Parse("w.toml", []byte(text))
		if err == nil && w.WorstCase() < 1 {
			t.Error("a valid workflow has no job")
		}
	})
}
