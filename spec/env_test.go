package spec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

func withEnv(more string) (*spec.Workflow, error) {
	const start = "schema_version = 1\n[[phases]]\nname = 'p'\n[[phases.steps]]\nname = 's'\nprovider = 'shell'\nprompt = 'true'\n"
	return spec.Parse("w.toml", []byte(start+more))
}

func TestEnvIsRenderedAsText(t *testing.T) {
	w, err := withEnv(`mode = "parallel"
fan_out = ["a", "b"]
independent = true
env = { LR = "{{.item}}", NOTE = "$HOME {{.inputs.note}}" }
[phases.steps.verify]
provider = "shell"
model = "sh"
prompt = "true"
pass_contract = "packetcode-workflow-verdict-v1"
env.SEEN = "{{.item}} {{.attempt}}"`)
	if err != nil {
		t.Fatal(err)
	}
	step, values := w.Phases[0].Steps[0], spec.Values{Item: "it's", Attempt: 2, Inputs: map[string]string{"note": "`x`"}}
	work, _ := step.Env.Render(values)
	check, _ := step.Verify.Env.Render(values)
	if got := slices.Concat(work, check); !slices.Equal(got, []string{"LR=it's", "NOTE=$HOME `x`", "SEEN=it's 2"}) {
		t.Errorf("the variables are %q", got)
	}
	if !step.Verify.UsesItem || !slices.Equal(w.Required(), []string{"note"}) {
		t.Errorf("the verifier is %+v, and the required inputs %q", step.Verify, w.Required())
	}
	for _, item := range []string{"a\x00b", strings.Repeat("x", 65<<10)} {
		values.Item = item
		if _, err := step.Env.Render(values); err == nil || !strings.Contains(err.Error(), "LR") {
			t.Errorf("a value of %d bytes gave %v", len(item), err)
		}
	}
}

func TestEnvIsChecked(t *testing.T) {
	for text, want := range map[string]string{
		`env = { "A-B" = "x" }`:          "not a variable's name",
		`env = { 1A = "x" }`:             "not a variable's name",
		`env = { PACKETFLOW_OUT = "x" }`: "packetflow's own",
		`env = { TMPDIR = "x" }`:         "packetflow's own",
		`env = { N = 3 }`:                "N must be a string",
		`env = { N = "{{.item}}" }`:      ".item exists only",
		`env = "N=3"`:                    "must be a table",
	} {
		_, err := withEnv(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "w.toml:8") {
			t.Errorf("%s gave %v, want %q at line 8", text, err, want)
		}
	}
}
