package spec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

// compile gives the prompt to a parallel step that has the given keys and
// follows the steps first and find-bugs.
func compile(prompt, keys string) (spec.Template, error) {
	quoted, _ := json.Marshal(prompt)
	w, err := spec.Parse("w.toml", fmt.Appendf(nil, `%sprompt = 'x'
[[phases.steps]]
name = 'find-bugs'
prompt = 'x'
[[phases.steps]]
name = 'own'
mode = 'parallel'
fan_out = ['a']
prompt = %s
%s`, head, quoted, keys))
	if err != nil {
		return spec.Template{}, err
	}
	return w.Phases[0].Steps[2].Prompt, nil
}

var templates = map[string]string{
	`{{.inputs.a}} {{.steps.first}} {{.item}}`:                   "A F {{.inputs.a}}",
	`.steps.find-bugs {{.steps.find-bugs -}} .`:                  ".steps.find-bugs B.",
	`{{".steps.find-bugs }}"}} {{/* it's */}}{{.inputs.2nd-go}}`: ".steps.find-bugs }} 2",
	`{{index .steps "find-bugs" | printf "%q%%!"}}`:              `"B"%!`,
	`{{if eq .inputs.a "x" "A"}}yes{{else}}no{{end}}`:            "yes",
	`{{with .inputs.a}}{{.}}{{$.steps.find-bugs}}{{end}}`:        "AB",
	`{{with .inputs.empty}}{{.}}{{else}}{{.steps.first}}{{end}}`: "F",
	`{{$v := or .inputs.empty "none"}}{{$v}} {{gt (len $v) 3}}`:  "none true",
	`{{$v := "a"}}{{if .item}}{{$v = print $v 1}}{{end}}{{$v}}`:  "a1",
	`docker ps --format '{{"{{"}}.Names}}' <b>&`:                 "docker ps --format '{{.Names}}' <b>&",
}

func TestRender(t *testing.T) {
	values := spec.Values{
		Inputs: map[string]string{"a": "A", "empty": "", "2nd-go": "2"},
		Steps:  map[string]string{"first": "F", "find-bugs": "B"},
		Item:   "{{.inputs.a}}",
	}
	for prompt, want := range templates {
		template, err := compile(prompt, "")
		if err != nil {
			t.Errorf("%s: %v", prompt, err)
		} else if got := render(t, template, values); got != want {
			t.Errorf("%s gave %q, want %q", prompt, got, want)
		}
	}
}

func TestTemplateFaults(t *testing.T) {
	for prompt, want := range map[string]string{
		`{{.steps.find-bug}}`:                        `did you mean "find-bugs"?`,
		`{{.steps.own}}`:                             "no earlier step",
		`{{if false}}{{.steps.nope}}{{end}}`:         "no earlier step",
		`{{with .item}}{{else}}{{$.steps.x}}{{end}}`: "no earlier step",
		`{{len (print .steps.nope) | print}}`:        "no earlier step",
		`{{index .steps "nope"}}`:                    "no earlier step",
		`{{index .steps .item}}`:                     "name each value outright",
		`{{print .}}`:                                "name each value outright",
		`{{.steps}}`:                                 "not a single value",
		`{{$s := .steps}}{{$s.nope}}`:                "not a single value",
		`{{with .item}}{{.inputs.a}}{{end}}`:         "write $.inputs.a",
		`{{.input.a}}`:                               `did you mean "inputs"?`,
		`{{.Names}}`:                                 "for a literal {{",
		`{{item}}`:                                   "did you mean .item",
		`{{.result}}`:                                "only in a verifier",
		`{{.attempt}}`:                               "only in a verifier",
		`{{.item.name}}`:                             `no field "name"`,
		`{{.item .item}}`:                            "takes no arguments",
		`{{eq .item 1}}`:                             "two values of one type",
		`{{printf "%d" .item}}`:                      "values that fit",
		`{{$v := 1}}{{$v = .item}}`:                  "cannot be assigned",
		`{{call .item}}`:                             "not supported",
		`{{range .steps}}{{.}}{{end}}`:               "fan_out",
		`{{template "prompt" .}}`:                    "not supported",
		`{{define "a"}}x{{end}}`:                     "not supported",
		`{{define "prompt"}}{{.item}}{{end}}`:        "not supported",
		`{{if .item}}`:                               "has no {{end}}",
	} {
		_, err := compile(prompt, "")
		fails(t, err, `w.toml:14: step "own": prompt: `, want)
	}
	_, err := spec.Parse("w.toml", []byte(head+"prompt = '{{.item}}'"))
	fails(t, err, "parallel step")
	_, err = compile("x", verify+"prompt = '{{.item}}'")
	fails(t, err, "verify: prompt: .item exists only")
}

func TestVerifierSeesNoLiveVerdict(t *testing.T) {
	w := parse(t, head+"prompt = 'x'\n"+verify+"prompt = '{{if gt .attempt 1}}try {{.attempt}}{{end}} {{.result}}'")
	got := render(t, w.Phases[0].Steps[0].Verify.Prompt, spec.Values{Attempt: 2, Result: pass})
	if want := "try 2 " + spec.Defang(pass); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRenderRefuses(t *testing.T) {
	for prompt, want := range map[string]string{
		`{{.steps.first}}`:     `"first"`,
		`{{.steps.find-bugs}}`: `"find-bugs" has no value`,
		`{{.item}}{{.item}}`:   "limit of 16 MiB",
		`{{$v := .item}}` + strings.Repeat(`{{$v = print $v $v}}`, 40): "limit of 16 MiB",
	} {
		template, err := compile(prompt, "")
		if err != nil {
			t.Fatal(err)
		}
		_, err = template.Render(spec.Values{Item: strings.Repeat("x", 9<<20)})
		fails(t, err, want)
	}
}

// What validation accepts must render, whichever branches are taken.
func FuzzTemplate(f *testing.F) {
	for prompt := range templates {
		f.Add(prompt, "x")
		f.Add(prompt, "")
	}
	f.Fuzz(func(t *testing.T, prompt, value string) {
		quoted, _ := json.Marshal(prompt)
		w, err := spec.Parse("w.toml", fmt.Appendf(nil, "%smode = 'parallel'\nfan_out = ['a']\nprompt = %s", head,
			strings.ReplaceAll(string(quoted), ".steps", ".inputs")))
		if err != nil {
			return
		}
		inputs := map[string]string{}
		for _, name := range w.Required() {
			inputs[name] = value
		}
		_, err = w.Phases[0].Steps[0].Prompt.Render(spec.Values{Inputs: inputs, Item: value})
		if err != nil && !strings.Contains(err.Error(), "over the limit") {
			t.Error(err)
		}
	})
}
