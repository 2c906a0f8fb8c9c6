package sandbox

import (
	"runtime"
	"slices"
	"strings"
)

// Steer returns the NAME=value pairs that keep well-known tools from running
// into the policy, or around it. temp is a folder that the command may write.
func (p Policy) Steer(getenv func(string) string, temp string) (pairs []string) {
	if !p.Confine {
		return nil
	}
	// What the user has set comes later, and so wins.
	prepend := func(name, option string) { pairs = append(pairs, name+"="+strings.TrimSpace(option+" "+getenv(name))) }
	suggest := func(name, value string) {
		if getenv(name) == "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	// Gradle and sccache hand their work to any server of theirs that runs: the
	// user's own, outside the sandbox, or one that is confined to another job.
	prepend("GRADLE_OPTS", "-Dorg.gradle.daemon=false")
	suggest("SCCACHE_SERVER_UDS", temp+"/sccache")
	// ccache prefers the login's runtime folder, which some versions find by the user's id.
	suggest("CCACHE_TEMPDIR", temp)
	session := resolve([]string{getenv("XDG_RUNTIME_DIR")})
	if session != nil && !p.allows(session[0]) && !holdsAny(session[0], p.Writable) {
		pairs = append(pairs, "XDG_RUNTIME_DIR="+temp)
	}
	// Java ignores TMPDIR. It announces this variable on stderr, so it gets it only in need.
	if runtime.GOOS == "linux" && !p.opens("/tmp") {
		prepend("JAVA_TOOL_OPTIONS", `-Djava.io.tmpdir="`+temp+`"`)
	}
	return pairs
}

// opens reports whether the command may add a file to dir.
func (p Policy) opens(dir string) bool {
	real := resolve([]string{dir})
	return real != nil && (p.allows(real[0]) || slices.Contains(p.Private, real[0]))
}
