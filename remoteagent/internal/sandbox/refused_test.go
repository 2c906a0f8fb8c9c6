package sandbox

import "testing"

func TestRefusedIn(t *testing.T) {
	for output, want := range map[string]bool{
		"mkdir: cannot create directory ‘runs’: Permission denied":     true,
		"/tmp/job/command: 1: cannot create out: Permission denied":    true,
		"OSError: [Errno 30] Read-only file system: '/project/runs/a'": true,
		"touch: cannot touch '/data/a': Permission denied":             false,
		"git@example.com: Permission denied (publickey).":              false,
		"sh: 1: kill: Operation not permitted":                         false,
		"cat: a: No such file or directory":                            false,
	} {
		if got := RefusedIn([]string{"/project"}, output); got != want {
			t.Errorf("%q gives %v", output, got)
		}
	}
}
