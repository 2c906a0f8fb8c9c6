package transport

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/packetflow/packetflow"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

// arm64Programs is a binfmt_misc rule, less its interpreter.
const arm64Programs = `:arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00:` +
	`\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff:`

func TestAgentIsBuiltForAnotherPlatform(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("emulates linux/arm64 on linux/amd64")
	}
	// The rule holds only in the user namespace of each session.
	dir := t.TempDir()
	write(t, dir+"/rule", arm64Programs+rig.Need(t, "qemu-aarch64-static")+":F")
	write(t, dir+"/bin/uname", "#!/bin/sh\necho Linux aarch64\n")
	must(t, os.Mkdir(dir+"/binfmt", 0o755))
	shell := inNamespace(t, "cd "+dir+" && mount -t binfmt_misc none binfmt && cat rule >binfmt/register && cd")
	b := newBox(t, sshd.Options{Shell: shell, Env: []string{"PATH=" + dir + "/bin:" + sshd.Path, "SHELL=/bin/sh"}})

	l := NewSSH(filepath.Join(dir, "cache"), packetflow.AgentSource()).Link(b.target)
	defer l.Close()
	for _, name := range []string{"HOME", "PATH"} { // for Go and its caches
		b.login.Env = append(b.login.Env, name+"="+os.Getenv(name))
	}
	must(t, l.Connect(t.Context(), b.login))
	hello, err := l.Host().Hello(limited(t))
	must(t, err)
	if hello.Platform != "linux/arm64" || !strings.Contains(b.notices[0], "building the agent for linux/arm64") {
		t.Errorf("reached %+v after %q", hello, b.notices)
	}
	wantOutput(t, l, t.TempDir(), "echo emulated", "emulated")
}
