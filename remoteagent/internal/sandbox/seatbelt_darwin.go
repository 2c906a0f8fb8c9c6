package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Level names the kernel's sandbox, and what it fails to stop.
func Level() (name, gap string) { return "Seatbelt", "" }

// Start starts a program under the policy, and returns its pid.
func (p Policy) Start(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	if !p.Confine && !p.Offline {
		return syscall.ForkExec(path, args, attr)
	}
	return syscall.ForkExec(sandboxExec, slices.Concat([]string{sandboxExec}, p.options(), []string{path}, args[1:]), attr)
}

// options builds the profile, in which a later rule wins. Paths are passed as
// parameters, so that none needs quoting.
func (p Policy) options() (options []string) {
	var profile strings.Builder
	profile.WriteString("(version 1)\n(allow default)\n")
	if p.Confine {
		profile.WriteString("(deny file-write*)\n")
		for i, path := range slices.Concat(p.Writable, p.Devices) {
			options = append(options, "-D", fmt.Sprintf("W%d=%s", i, path))
			fmt.Fprintf(&profile, "(allow file-write* (subpath (param \"W%d\")))\n", i)
		}
		// Apple's tools use the user's own temp and cache folders, whatever TMPDIR says.
		profile.WriteString(`(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)"))` + "\n")
	}
	if p.Offline {
		profile.WriteString("(deny network*)\n(allow network* (local unix-socket))\n(allow network* (remote unix-socket))\n")
	}
	return append(options, "-p", profile.String())
}
