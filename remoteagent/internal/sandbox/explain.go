package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

var (
	// refusal is how programs report an action that the sandbox has stopped.
	refusal = lazy.Regexp(`(?i)permission denied|not permitted|read-only file system|resource busy|EACCES|EROFS|AccessDenied`)
	// needsPrivileges is how sudo and rootless containers report that setuid has no effect.
	needsPrivileges = lazy.Regexp(`"no new privileges" flag|sudo: .*(effective uid is not 0|should be 0|by uid 0)|newuidmap`)
	refusedSignal   = lazy.Regexp(`(?i)\bp?kill\w*:.*operation not permitted`)
	crossDevice     = lazy.Regexp(`(?i)cross-device link|EXDEV`)
	// namedPath finds an absolute path in a message: between quotes, or bare.
	namedPath = lazy.Regexp("['\"`‘](/[^'\"`’]+)['\"`’]|(?:^|[\\s(=]|://)(/[^\\s:,;)'\"]+)")
)

// RefusedSignal reports whether output complains of a signal that was not let
// through, as none is from one command to another.
func RefusedSignal(output string) bool { return refusedSignal().MatchString(output) }

// Explain says why a failed command with this output may have failed, and what
// the user can set. It is empty unless the output blames something that would
// work outside the sandbox.
func (p Policy) Explain(output string) string {
	if !p.Confine {
		return ""
	}
	switch {
	case strings.Contains(output, "sandbox_apply: Operation not permitted"):
		return "macOS starts no sandbox inside packetflow's: turn the program's own off, " +
			"as with `swift build --disable-sandbox`. " + turnOff
	case needsPrivileges().MatchString(output):
		return "the sandbox lets no command gain privileges. " + turnOff
	case crossDevice().MatchString(output) && StopsMoves():
		return NoMoves
	}
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if !isRefusal(line) {
			continue
		}
		path := lastPath(line)
		if path == "" {
			continue
		}
		if strings.Contains(path, "/.git/") && within(path, p.Guarded) {
			return "git's own files are read-only for this command, so git can show changes but cannot stage, stash or commit them"
		}
		grant := p.grantFor(path)
		if grant == "" {
			continue
		}
		advice := fmt.Sprintf("set writable = [%q] under [policy] in config.toml", grant)
		if resolve([]string{grant}) == nil {
			advice = fmt.Sprintf("make %q on the computer, and %s", grant, advice)
		}
		return fmt.Sprintf("the sandbox keeps commands from writing %q. To allow that, %s", path, advice)
	}
	return ""
}

// grantFor returns what to make writable for path's sake, or "" if the sandbox
// is not what stops a write there, or is meant to.
func (p Policy) grantFor(path string) string {
	// A grant must exist, and below it lies the name that was to be made.
	existing, below := path, ""
	for resolve([]string{existing}) == nil {
		existing, below = filepath.Dir(existing), existing
	}
	real := resolve([]string{existing})
	if real == nil || p.allows(real[0]) || within(real[0], p.Guarded) || within(real[0], p.Devices) || !permitted(existing, mayWrite) {
		return ""
	}
	info, err := os.Stat(existing)
	home, _ := os.UserHomeDir()
	switch {
	case err != nil, existing == "/", below != "" && slices.Contains(p.Private, real[0]):
		return ""
	case below != "" && (existing == home || holdsAny(real[0], p.Guarded)):
		return below // the whole folder would be far too much, and could get no new entry
	case info.Mode().IsRegular() && filepath.Dir(existing) != home:
		return filepath.Dir(existing) // programs replace a file as often as they rewrite it
	}
	return existing
}
