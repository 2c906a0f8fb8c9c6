package release_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// armProgram matches the start of an arm64 ELF file, as binfmt_misc spells it.
const armProgram = `:arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00::`

// emulated describes a computer that calls itself arm64, and runs such programs
// under qemu-user. Each session has a binfmt_misc of its own, which takes Linux
// 6.7 and leaves the machine's alone.
func emulated(t *testing.T) world.Options {
	if here != "linux/amd64" {
		t.Skip("arm64 is emulated only on linux/amd64")
	}
	dir := t.TempDir()
	script := func(name, text string) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
		return path
	}
	script("uname", fmt.Sprintf(`%s "$@" | sed s/x86_64/aarch64/`, rig.Need(t, "uname")))
	inside := script("inside", fmt.Sprintf(`set -e
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf %%s '%s%s:F' >/proc/sys/fs/binfmt_misc/register
SHELL=/bin/sh exec sh "$@"`, armProgram, rig.Need(t, "qemu-aarch64-static")))
	shell := script("shell", fmt.Sprintf(`exec %s --map-root-user --mount sh %s "$@"`, rig.Need(t, "unshare"), inside))
	if output, err := exec.Command("sh", shell, "-c", "true").CombinedOutput(); err != nil {
		rig.Missing(t, "cannot mount binfmt_misc in a user namespace: "+string(output))
	}
	return world.Options{
		SSH: sshd.Options{Shell: shell, Env: []string{"PATH=" + dir + ":" + sshd.Path}},
		// qemu-user does not pass Landlock through.
		Config: "[policy]\nunconfined = \"allow\"\n",
	}
}
