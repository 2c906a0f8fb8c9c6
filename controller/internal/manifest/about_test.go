package manifest

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAboutIsOneShortLine(t *testing.T) {
	long := strings.Repeat("é", 1000)
	clipped := strings.Repeat("é", 79) + "…"
	for want, m := range map[string]Manifest{
		``: {Args: json.RawMessage("null")},
		`task="make it faster" check=make none=""`: {Inputs: map[string]string{"check": "make", "task": "make it faster", "none": ""}},
		`task="two\nlines\x1b[2J"`:                 {Inputs: map[string]string{"task": "two\nlines\x1b[2J"}},
		`task=` + clipped + ` lr=0.1`:              {Inputs: map[string]string{"lr": "0.1", "task": long}},
		`files=["a","b"] who="a b" no=null n=2`:    {Args: json.RawMessage(`{"n": 2, "who": "a b", "no": null, "files": ["a", "b"]}`)},
		`task=x check="make test"`:                 {Inputs: map[string]string{"check": "make test", "task": "x"}},
		`[1,2]`:                                    {Args: json.RawMessage("[1,\n 2]")},
		`"just text"`:                              {Args: json.RawMessage(`"just text"`)},
		`"now the docs"`:                           {Inputs: map[string]string{"task": "x"}, FollowUp: &FollowUp{Text: "now the docs"}},
	} {
		if got := m.About(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	many := Manifest{Inputs: map[string]string{"a": long, "b": long, "c": long, "d": long}}
	if got := []rune(many.About()); len(got) != maxAbout || got[maxAbout-1] != '…' {
		t.Errorf("many long inputs give %d characters: %s", len(got), string(got))
	}
}
