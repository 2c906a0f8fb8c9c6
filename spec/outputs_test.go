package spec

import (
	"strings"
	"testing"
)

func TestPatternsForOutputs(t *testing.T) {
	const step = "schema_version = 1\n[[phases]]\nname = 'p'\n[[phases.steps]]\nname = 's'\nprompt = 'x'\n"
	const writes = "allow_write = true\noutputs = "
	for fields, want := range map[string]string{
		writes + "['./runs/', '**/*.{png,pt}']": "",
		"outputs = ['runs']":                    "add allow_write",
		writes + "'runs'":                       "an array of strings",
		writes + "['']":                         "names no file",
		writes + "['/data/**']":                 "leads out",
		writes + "['a/../../b']":                "leads out",
		writes + "['$PACKETFLOW_OUT/*']":        "has a variable",
		writes + "['runs/{{.item}}']":           "not a template",
		writes + "['!*.tmp']":                   "cannot leave files out",
		writes + `['runs\**']`:                  "write /",
		writes + `['runs/\[1\]']`:               "",
		writes + "['runs/[a']":                  "malformed",
	} {
		_, err := Parse("w.toml", []byte(step+fields))
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}
