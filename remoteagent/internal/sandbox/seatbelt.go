package sandbox

import (
	"fmt"
	"strings"
)

// appleTemp opens what macOS's programs write whatever TMPDIR says: the user's
// temp and cache folders, which mktemp and Java ask the system for, and the
// here-documents of bash 3.2, which first checks that it may write the folder.
const appleTemp = `(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/[CT](/|$)"))
(allow file-write* (regex #"^/private/(var/)?tmp/sh-(thd|np)"))
(allow file-write-data (literal "/private/tmp") (literal "/private/var/tmp"))
`

// seatbeltOptions are those of sandbox-exec. In its profile a later rule wins.
// Paths are passed as parameters, so that none needs quoting.
func (p Policy) seatbeltOptions() (options []string) {
	var profile strings.Builder
	rule := func(verdict, path string) {
		name := fmt.Sprint("P", len(options)/2)
		options = append(options, "-D", name+"="+path)
		fmt.Fprintf(&profile, "(%s file-write* (subpath (param %q)))\n", verdict, name)
	}
	profile.WriteString("(version 1)\n(allow default)\n")
	// No setuid program starts under Seatbelt, and ps, which only reads, is one.
	profile.WriteString(`(allow process-exec (literal "/bin/ps") (with no-sandbox))` + "\n")
	if p.Confine {
		profile.WriteString("(deny file-write*)\n" + appleTemp)
		for _, path := range p.Guarded {
			rule("deny", path)
		}
		for _, path := range p.Writable {
			rule("allow", path)
			// A rule covers the folder itself. A job that put a link in its place would lead the agent anywhere.
			if within(path, p.Guarded) {
				fmt.Fprintf(&profile, "(deny file-write-unlink (literal (param \"P%d\")))\n", len(options)/2-1)
			}
		}
		for _, path := range p.Devices {
			rule("allow", path)
		}
	}
	if p.Offline {
		profile.WriteString("(deny network*)\n(allow network* (local unix-socket))\n(allow network* (remote unix-socket))\n")
	}
	return append(options, "-p", profile.String())
}
