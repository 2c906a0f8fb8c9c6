package spec_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

var shells = []string{"sh", "bash"}

func command(shell, text string) (spec.Template, error) {
	return compile(text, "provider = 'shell'\nmodel = '"+shell+"'")
}

// placements prints the item once from each kind of place that is accepted.
const placements = `printf '%s|' {{.item}}
printf '%s|' ''{{.item}}"" # it's a comment
v={{.item}}; printf '%s|' "$v"
export e={{.item}}; printf '%s|' "$e"
for v in {{.item}}; do printf '%s|' "$v"; done
printf %s "$(printf '%s|' {{.item}})"
case {{.item}} in {{.item}}x) ;; {{.item}}) printf '%s|' {{print .item}};; esac
f() { printf '%s|' {{with $v := .item}}{{$v}}{{else}}''{{end}}; }; f
: <<'END'
don't
END
printf '%s|' \
  $unset{{.item}}
`

func FuzzShellWord(f *testing.F) {
	for _, value := range []string{
		"", " ", "two  words", "it's", `'\''`, `"`, `\`, "a\\\nb\n\n", "$HOME ${x} $(echo no) `echo no`", "; echo no #", "* ? [a] {a,b} ~",
		"-n", "%s", "\r\n\t", ")", "END", "\x01\x7f", "é\xff\x81'", "{{.item}}", "a\x00b", strings.Repeat("long 'text' ", 12000),
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, shell := range shells {
			template, err := command(shell, placements)
			if err != nil {
				t.Fatal(err)
			}
			text, err := template.Render(spec.Values{Item: value})
			if strings.Contains(value, "\x00") {
				fails(t, err, "NUL")
			} else if out, code := run(t, shell, t.TempDir(), "/usr/bin:/bin", text); code != 0 || out != strings.Repeat(value+"|", 9) {
				t.Errorf("%s: %.80q came out as %.400q, exit %d, %v", shell, value, out, code, err)
			}
		}
	})
}

func TestRefusedPlacements(t *testing.T) {
	for text, want := range map[string]string{
		`echo "a @"`:                           "inside quotes",
		`echo 'a @ b'`:                         "inside quotes",
		`echo '@'`:                             "inside quotes",
		`echo $'a @'`:                          "inside quotes",
		`echo "$(echo "@")"`:                   "inside quotes",
		`echo {{if .item}}"{{end}}@ "`:         "",
		`echo {{"\""}}@{{"\""}}`:               "inside quotes",
		"cat <<E\n@\nE":                        "here-document",
		"cat <<'E'\n@\nE":                      "here-document",
		"cat <<-E\n$(echo @)\nE":               "here-document",
		"cat <<@\nx\n":                         "here-document",
		"echo # @":                             "comment",
		"echo `echo @`":                        "backticks",
		"echo `echo $(echo @)`":                "backticks",
		`echo $((1 + @))`:                      "arithmetic",
		`echo $(($(echo @)))`:                  "arithmetic",
		`((@))`:                                "arithmetic",
		`let x=@`:                              "arithmetic",
		`a[@]=1`:                               "arithmetic",
		`a=([@]=1)`:                            "arithmetic",
		`[[ @ -eq 1 ]]`:                        "use [ ]",
		`echo ${v:-@}`:                         "${...}",
		`echo \@`:                              "backslash",
		`echo $@`:                              "after $",
		"echo $\\\n@":                          "after $",
		`echo ~@`:                              "after ~",
		`echo >&@`:                             "after >&",
		`echo +(@)`:                            "",
		"echo \r# @":                           "carriage return",
		`if @`:                                 "not valid for",
		strings.Repeat("{{if 1}}@{{end}}", 11): "too many to check",
	} {
		for _, shell := range shells {
			if _, err := command(shell, strings.ReplaceAll(text, "@", "{{.item}}")); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %q gave %v, want %q", shell, text, err, want)
			}
		}
	}
}

func TestWhichShellsTakeValues(t *testing.T) {
	for _, c := range []struct {
		shell, text string
		ok          bool
	}{
		{"fish", "echo {{.item}}", false},
		{"python3", `print({{"{{"}}1}})`, true},
		{"/bin/bash", "a=({{.item}}); cat <<<{{.item}} <(echo {{.item}})", true},
		{"sh", "a=({{.item}})", false},
		{"sh", `echo $'\' {{.item}} \''`, false},
		{"zsh", `echo \${{.item}} \\{{.item}} >{{.item}}`, true},
	} {
		if _, err := command(c.shell, c.text); (err == nil) != c.ok {
			t.Errorf("%s: %q gave %v", c.shell, c.text, err)
		}
	}
}

func TestShellNamedByModelAloneIsQuoted(t *testing.T) {
	step := parse(t, head+"model = 'shell/bash'\nprompt = 'echo {{.inputs.a}}'").Phases[0].Steps[0]
	got := render(t, step.Prompt, spec.Values{Inputs: map[string]string{"a": "x; y"}})
	if step.Provider != "shell" || step.Model != "bash" || got != "echo 'x; y'" {
		t.Errorf("%s/%s: %s", step.Provider, step.Model, got)
	}
}

// Commands are strung together from shell punctuation. In none that is
// accepted may the shell run a part of the value.
func TestAcceptedCommandsKeepValuesInert(t *testing.T) {
	const value = "'\"; mark\nE\nmark\n$(mark) `mark` a[$(mark)] \\'; mark #)}; mark"
	pieces := []string{
		" ", " ", "\n", "'", `"`, `\`, "$", "`", "#", "$(: ", "(", ")", "${v:-", "{", "}", "$((", "))", "$[", "]", "$'", " <<E\n", "\nE\n",
		";: ", "v=", "{{.item}}", "{{.item}}", "{{.item}}",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, shell := range shells {
		for accepted := 0; accepted < 40; {
			text := ": "
			for range 3 + random.IntN(7) {
				text += pieces[random.IntN(len(pieces))]
			}
			template, err := command(shell, text)
			if err != nil || !strings.Contains(text, "{{.item}}") {
				continue
			}
			accepted++
			dir := t.TempDir()
			run(t, shell, dir, "", "mark() { : >marked; }\n"+render(t, template, spec.Values{Item: value}))
			if files, _ := os.ReadDir(dir); len(files) > 0 {
				t.Errorf("%s ran a part of the value in %q", shell, text)
			}
		}
	}
}
