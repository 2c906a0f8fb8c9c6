package envlist

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheAbsoluteFoldersOfTheLastPathAreSearched(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "tool")
	if err := os.WriteFile(program, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(dir))
	for path, want := range map[string]string{"/none:" + dir: program, filepath.Base(dir): "", "": ""} {
		if got := LookPath([]string{"PATH=" + dir, "PATH=" + path, "PATHS=" + dir}, "tool"); got != want {
			t.Errorf("on %q it found %q, want %q", path, got, want)
		}
	}
}
