package scriptflow

import (
	"reflect"
	"strings"
	"testing"
)

func TestDefinitionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]definition{
		"Only a body.\n---\nmodel: no\n---\n":                             {body: "Only a body.\n---\nmodel: no\n---"},
		"---\n---\nEmpty.":                                                {body: "Empty."},
		"\uFEFF---\r\ntools: Read,Grep , Bash\r\n---\r\nA\r\nB":           {Tools: names{"Read", "Grep", "Bash"}, body: "A\nB"},
		"---\ntools: [Read]\nmaxTurns: 3\ncolor: red\n---":                {Tools: names{"Read"}, MaxTurns: 3},
		"---\ntools: []\n---":                                             {Tools: names{}},
		"---\ntools: '*'\n---":                                            {},
		"---\ndescription: Use when: \"asked\"\nmodel: haiku\n---\nBody":  {Model: "haiku", body: "Body"},
		"---\ndescription: |\n  one: 1\n\n  two\neffort: low\n---\nBody":  {Effort: "low", body: "Body"},
		"---\nmodel: opus\ndescription: the last key: here\n---\n---\nok": {Model: "opus", body: "---\nok"},
	} {
		if got, err := parseDefinition([]byte(text)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"---\ndescription: a\n  b\nmaxTurns: many\n---\n": "line 4",
		strings.Repeat("x", maxDefinition+1):              "256 KiB",
	} {
		if _, err := parseDefinition([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}
