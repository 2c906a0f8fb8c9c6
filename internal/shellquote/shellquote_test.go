package shellquote

import (
	"os/exec"
	"testing"
)

func TestAShellReadsTheTextBack(t *testing.T) {
	for _, test := range []struct{ text, literal, typed string }{
		{"", `''`, `''`},
		{"me@box:/é,+_-.", `'me@box:/é,+_-.'`, "me@box:/é,+_-."},
		{"two  words", `'two  words'`, `'two  words'`},
		{"~/*", `'~/*'`, `'~/*'`},
		{"it's", `'it'\''s'`, `"it's"`},
		{"it's $5!", `'it'\''s $5!'`, `'it'\''s $5!'`},
		{"\"a\\\n\xff", "'\"a\\\n\xff'", "'\"a\\\n\xff'"},
	} {
		literal, typed := Literal(test.text), Typed(test.text)
		if literal != test.literal || typed != test.typed {
			t.Errorf("%q gives %s and %s, want %s and %s", test.text, literal, typed, test.literal, test.typed)
		}
		out, err := exec.Command("/bin/sh", "-c", "printf '<%s>' "+literal+" "+typed).Output()
		if want := "<" + test.text + "><" + test.text + ">"; err != nil || string(out) != want {
			t.Errorf("sh read %q as %q, %v", test.text, out, err)
		}
	}
}
