package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// No test has run Seatbelt. This one checks the profile's text against what
// macOS is reported to need.
func TestSeatbeltProfile(t *testing.T) {
	options := Policy{Confine: true, Guarded: []string{`/my "project"`}, Writable: []string{"/work"}}.seatbeltOptions()
	profile := options[len(options)-1]
	if want := []string{"-D", `P0=/my "project"`, "-D", "P1=/work", "-p", profile}; !slices.Equal(options, want) {
		t.Errorf("the options are %q", options)
	}
	// A later rule wins, so a project in the user's temp folder stays read-only.
	rest := profile
	for _, rule := range []string{`"/bin/ps"`, "(deny file-write*)", "var/folders", `(deny file-write* (subpath (param "P0`, `"P1"`} {
		var found bool
		if _, rest, found = strings.Cut(rest, rule); !found {
			t.Fatalf("%s is missing, or out of order:\n%s", rule, profile)
		}
	}
	patterns := regexp.MustCompile(`\(regex #"(.*)"\)`).FindAllStringSubmatch(profile, -1)
	for path, want := range map[string]bool{
		"/private/var/folders/zz/abc_def/T/tmp.Xy12": true, // mktemp and Java
		"/private/var/folders/zz/abc_def/C/clang":    true,
		"/private/var/tmp/sh-thd-1234":               true, // a here-document
		"/private/var/folders/zz/abc_def/0/db":       false,
		"/private/tmp/packetflow-501/agent.sock":     false,
	} {
		if slices.ContainsFunc(patterns, func(m []string) bool { return regexp.MustCompile(m[1]).MatchString(path) }) != want {
			t.Errorf("%s: want writable %v", path, want)
		}
	}
}

func TestSeatbeltKeepsAJobsOwnFolderInPlace(t *testing.T) {
	options := Policy{Confine: true, Guarded: []string{"/state"}, Writable: []string{"/cache", "/state/out"}}.seatbeltOptions()
	profile := options[len(options)-1]
	const want = `(allow file-write* (subpath (param "P2")))` + "\n" + `(deny file-write-unlink (literal (param "P2")))`
	if !strings.Contains(profile, want) || strings.Count(profile, "file-write-unlink") != 1 {
		t.Errorf("the profile is:\n%s", profile)
	}
}
