package transport

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

func TestSecondConnectUploadsNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{Unprivileged: true})
	l := b.connect()
	first, err := l.Host().Hello(limited(t))
	must(t, err)
	must(t, l.Connect(limited(t), b.login))
	if b.uploads() != 1 || b.Connections() != 1 || len(b.installed()) != 1 {
		t.Fatalf("%d uploads on %d connections left %q", b.uploads(), b.Connections(), b.installed())
	}
	l.Close()

	// The platform on record may be right, unknown or no longer true.
	for _, b.target.Platform = range []string{first.Platform, "", "darwin/arm64"} {
		before := b.proxy.Stats().Up
		again, err := b.connect().Host().Hello(limited(t))
		must(t, err)
		if sent := b.proxy.Stats().Up - before; sent > 20_000 || again != first {
			t.Errorf("platform %q: sent %d bytes, and reached %+v after %+v", b.target.Platform, sent, again, first)
		}
	}
}

func TestLoginShells(t *testing.T) {
	t.Parallel()
	const noise = "echo Welcome; echo warning >&2; printf 'no newline'\n"
	for name, c := range map[string]struct{ shell, rc, text string }{
		"fish":           {"fish", ".config/fish/config.fish", noise},
		"csh":            {"tcsh", ".cshrc", "echo Welcome\n"},
		"zsh":            {"zsh", ".zshenv", noise},
		"long noise":     {"bash", ".bashrc", "head -c 100000 /dev/zero\n"},
		"rc execs dash":  {"bash", ".bashrc", "exec dash\n"},
		"rc execs bash":  {"zsh", ".zshenv", "exec bash --norc\n"},
		"rc ends in err": {"bash", ".bashrc", "trap 'exit 7' EXIT; false\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// An SFTP server that starts from the login shell suffers from it too.
			b := newBox(t, sshd.Options{Shell: rig.Need(t, c.shell), NoSFTP: true, Config: []string{"Subsystem sftp /usr/lib/sftp-server"}})
			write(t, filepath.Join(b.Home, c.rc), c.text)
			l := b.connect()
			wantOutput(t, l, b.Home, "echo hello", "hello")
			conformFiles(t, l, t.TempDir())
			if len(b.installed()) != 1 {
				t.Errorf("installed %q", b.installed())
			}
		})
	}
}

// tools returns a PATH setting under which each given program is a script, or
// is missing if that is empty.
func tools(t *testing.T, scripts map[string]string) []string {
	dir := t.TempDir()
	for _, name := range strings.Fields("cat chmod env gzip mkdir rm sh tail uname wc") {
		if _, replaced := scripts[name]; !replaced {
			must(t, os.Symlink(rig.Need(t, name), filepath.Join(dir, name)))
		}
	}
	for name, script := range scripts {
		if script != "" {
			write(t, filepath.Join(dir, name), "#!/bin/sh\n"+script+"\n")
		}
	}
	return []string{"PATH=" + dir}
}

func TestComputerWithoutGzip(t *testing.T) {
	t.Parallel()
	newBox(t, sshd.Options{Env: tools(t, map[string]string{"gzip": ""})}).connect()
}

func TestTwoInstallsAtOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	links, done := []*Link{b.link(), b.link(), b.link()}, make(chan error)
	for _, l := range links {
		go func() { done <- l.Connect(limited(t), b.login) }()
	}
	for range links {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
	if len(b.installed()) != 1 {
		t.Errorf("installed %q", b.installed())
	}
}

func TestCutUploadIsNeverRun(t *testing.T) {
	t.Parallel()
	for name, noSFTP := range map[string]bool{"SFTP": false, "shell": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t, sshd.Options{NoSFTP: noSFTP})
			b.proxy.CutAfter(500_000)
			l := b.link()
			wantError(t, l.Connect(limited(t), b.login), jobs.CodeUnreachable, "upload of the agent was cut short")
			for _, path := range b.installed() {
				if !strings.HasPrefix(filepath.Base(path), ".upload-") {
					t.Errorf("a cut upload left %s", path)
				}
			}
			must(t, l.Connect(limited(t), b.login))
		})
	}
}

func TestDamagedAgentIsReplaced(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	b.connect().Close()
	agent := b.installed()[0]
	must(t, os.Remove(agent))
	write(t, agent, "\x7fELF and no more")
	b.connect()
	if b.uploads() != 2 {
		t.Errorf("%d uploads", b.uploads())
	}
}

// inNamespace returns a login shell that first runs setup with mounts of its own.
func inNamespace(t *testing.T, setup string) string {
	shell := filepath.Join(t.TempDir(), "shell")
	write(t, shell, "#!/bin/sh\nexec "+rig.Need(t, "unshare")+" --map-root-user --mount sh -c '"+setup+` && exec sh "$@"' sh "$@"`+"\n")
	if out, err := exec.Command(shell, "-c", "true").CombinedOutput(); err != nil {
		rig.Missing(t, "cannot mount in a user namespace: "+string(out))
	}
	return shell
}

func TestFailedInstallNamesItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(t *testing.T, state string) sshd.Options
		want    []string
	}{
		"full disk": {func(t *testing.T, state string) sshd.Options {
			mount := "mount -t tmpfs -o size=1m tmpfs " + state + " && mkdir " + state + "/bin"
			return sshd.Options{Shell: inNamespace(t, mount)}
		}, []string{"No space left on device", "--state-dir"}},
		"noexec": {func(t *testing.T, state string) sshd.Options {
			return sshd.Options{Shell: inNamespace(t, "mount --bind "+state+" "+state+" && mount -o remount,bind,noexec "+state)}
		}, []string{"noexec", "--state-dir"}},
		"no folder": {func(t *testing.T, state string) sshd.Options {
			write(t, state+"/bin", "a file")
			return sshd.Options{}
		}, []string{"cannot make the agent's folder", "File exists"}},
		"platform": {func(t *testing.T, _ string) sshd.Options {
			return sshd.Options{Env: tools(t, map[string]string{"uname": "echo FreeBSD amd64"})}
		}, []string{`"FreeBSD amd64" is not supported`}},
		"no shell": {func(t *testing.T, state string) sshd.Options {
			write(t, state+"/nologin", "#!/bin/sh\nprintf '\\033[2JThis account\\a is not available.\\n'\n")
			return sshd.Options{Shell: state + "/nologin"}
		}, []string{": This account is not available."}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state := t.TempDir()
			b := newBox(t, c.arrange(t, state))
			b.target.StateDir = state
			wantError(t, b.link().Connect(limited(t), b.login), jobs.CodeUnreachable, c.want...)
			if left, _ := filepath.Glob(state + "/bin/*"); len(left) > 0 {
				t.Errorf("left behind: %q", left)
			}
		})
	}
}

func TestSetEnvReachesJobs(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{Config: []string{"AcceptEnv FOO"}})
	b.target.SSHConfig = filepath.Join(t.TempDir(), "config")
	write(t, b.target.SSHConfig, "SetEnv FOO=bar\n")
	wantOutput(t, b.connect(), t.TempDir(), "echo $FOO", "bar")
}
