package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	for _, dir := range []string{"data", "cache", "project/.git", "my models"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	policy := Policy{Confine: true, Writable: []string{home + "/cache"}, Guarded: []string{home + "/project"}}
	for output, want := range map[string]string{
		"mkdir: cannot create directory ‘~/.tool/a’: Permission denied":     `on the computer, and set writable = ["~/.tool"]`,
		"PermissionError: [Errno 13] Permission denied: '~/my models/a'":    `writable = ["~/my models"]`,
		"java.io.FileNotFoundException: ~/data/out (Permission denied)":     `writable = ["~/data"]`,
		"/bin/sh: 1: cannot create ~/data/out: Read-only file system\ndone": `writable = ["~/data"]`,
		"fatal: Unable to create '~/project/.git/index.lock': EACCES":       "cannot stage",
		`sudo: The "no new privileges" flag is set`:                         Switch,
		"sandbox-exec: sandbox_apply: Operation not permitted":              "--disable-sandbox",
		// No setting would help these.
		"~/bash: line 1: kill: (7) - Operation not permitted":  "",
		"touch: cannot touch '~/project/a': Permission denied": "",
		"cat: ~/cache/a: Permission denied":                    "",
		"git@example.com: Permission denied (publickey).":      "",
		"cat: ~/data/a: No such file or directory":             "",
	} {
		got := strings.ReplaceAll(policy.Explain(strings.ReplaceAll(output, "~", home)), home, "~")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q:\n got: %s\nwant: %s", output, got, want)
		}
	}
}
