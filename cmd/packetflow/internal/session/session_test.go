package session

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		`run review target="the staged diff"`: {"run", "review", "target=the staged diff"},
		`run  'a "b"'	x='c d' ""`:             {"run", `a "b"`, "x=c d", ""},
		`--args '{"depth": 2, "s": "\n"}'`:    {"--args", `{"depth": 2, "s": "\n"}`},
		`task='it'\''s $5'`:                   {"task=it's $5"},
		`target=“pasted from a page”`:         {"target=pasted from a page"},
		`create find what's flaky`:            {"create", "find", "what's", "flaky"},
		`a\ b "c\"d" re=\d+ "e\\" end\`:       {"a b", `c"d`, `re=\d+`, `e\`, `end\`},
		`$HOME $(true) * ~ a;b #c`:            {"$HOME", "$(true)", "*", "~", "a;b", "#c"},
	} {
		if got, err := split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`target="open`, `'open`, `"a\"`} {
		if got, err := split(line); err == nil {
			t.Errorf("split(%q) = %q", line, got)
		}
	}
}

func TestIsCommand(t *testing.T) {
	for line, want := range map[string]bool{
		"/help": true, "  /workflows\trun ./a.toml": true, "/": true, "exit": true,
		"/etc/hosts looks wrong": false, "what does /help do?": false, "exit early if it is nil": false, "": false,
	} {
		if isCommand(line) != want {
			t.Errorf("isCommand(%q) is %v", line, !want)
		}
	}
}

func TestHistoryOutlivesItsSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", "history")
	first := loadHistory(path)
	for i := range 2 * maxHistory {
		first.add(fmt.Sprint(i))
	}
	for _, entry := range []string{"/jobs", "two\nlines", "/help", "/help"} {
		first.add(entry)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the file is %v, %v", info, err)
	}

	h := loadHistory(path)
	if len(h.entries) != maxHistory {
		t.Errorf("%d entries are kept", len(h.entries))
	}
	walk := func(shown string, steps ...int) (seen []string) {
		for _, by := range steps {
			shown = h.step(by, shown)
			seen = append(seen, shown)
		}
		return seen
	}
	if got, want := walk("", 1, 1, -1, -1, -1), []string{"/help", "two\nlines", "/help", "", ""}; !slices.Equal(got, want) {
		t.Errorf("from an empty line: %q, want %q", got, want)
	}
	if got, want := walk("/", 1, 1, 1, -1, -1), []string{"/help", "/jobs", "/jobs", "/help", "/"}; !slices.Equal(got, want) {
		t.Errorf("from a slash: %q, want %q", got, want)
	}
}
