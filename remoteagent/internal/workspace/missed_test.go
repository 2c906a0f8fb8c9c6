package workspace

import (
	"slices"
	"testing"
)

func TestComplaintsNameWhatIsMissed(t *testing.T) {
	dir := t.TempDir()
	for output, want := range map[string]string{
		"FileNotFoundError: [Errno 2] No such file or directory: 'data/a.csv'": "data/a.csv",
		"Error: ENOENT: no such file or directory, open '" + dir + "/.env'":    ".env",
		"    a_test.go:9: open ../../data/a: no such file or directory":        "data/a",
		"java.io.FileNotFoundException: data/a (No such file or directory)":    "data/a",
		"sh: 1: cd: can't cd to data":                                          "data",
	} {
		if got := missedPaths(dir, "first\n"+output+"\nlast"); !slices.Contains(got, want) {
			t.Errorf("%q gives %q", output, got)
		}
	}
	if got := missedPaths(dir, "read data/a\nthe build cannot find /elsewhere/a"); got != nil {
		t.Errorf("got %q", got)
	}
}
