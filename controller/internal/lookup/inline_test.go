package lookup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRewritingAnInlineScriptLosesNoOtherEdit(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(InlineDir(home), "session", "a.workflow.js")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("one"), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second time as after a restart
		if err := RewriteInline(home, path, "one", "two"); err != nil {
			t.Fatal(err)
		}
	}
	for want, err := range map[string]error{
		"was changed":   RewriteInline(home, path, "one", "three"),
		"512 KiB":       RewriteInline(home, path, "two", strings.Repeat("x", 512<<10+1)),
		"not an inline": RewriteInline(home, filepath.Dir(path)+"/../../config.toml", "", "x"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if text, err := ReadInline(home, path); text != "two" {
		t.Errorf("the script is %q, %v", text, err)
	}
}
