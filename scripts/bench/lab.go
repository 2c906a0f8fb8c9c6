package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// The computers are all one server. Those that end in "copy" have no root, so
// their runs sync.
const (
	far, farCopy   = "far", "far-copy"
	near, nearCopy = "near", "near-copy"
)

// usualJobs is the product's default for concurrent_jobs.
const usualJobs = 16

// lab is a laptop and a computer, in temp folders.
type lab struct {
	options
	ctx  context.Context
	rows []row
	// fsync is the median time of one on this disk.
	fsync time.Duration

	dir, binary, agent, deputy string
	// home is the laptop's, and project the checkout that root is a clone of.
	home, project, root string
	env                 []string

	box *sshd.Server
	// link adds the round trip. direct only counts.
	link, direct *netfault.Proxy
	master       *exec.Cmd
	// keyed is the same model behind a key, which only the laptop has.
	model, keyed *model.Server
	// transcript counts the bytes of tool results that the model has been shown.
	transcript atomic.Int64
}

func (l *lab) open() {
	expect(runtime.GOOS == "linux", "the benchmark reads /proc, and so needs Linux")
	var err error
	l.dir, err = os.MkdirTemp("", "packetflow-bench-")
	must(err)
	l.home = filepath.Join(l.dir, "laptop")
	l.env = []string{"HOME=" + l.home, "PATH=" + sshd.Path, "SHELL=/bin/sh", "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1"}
	l.agent = l.program("packetflow-agent")
	l.deputy = l.program("packetflow-deputy")
	l.binary = l.program("packetflow")

	l.box, err = sshd.Start(sshd.Options{})
	must(err)
	l.link, err = netfault.Start(l.box.Addr(), l.rtt)
	must(err)
	l.direct, err = netfault.Start(l.box.Addr(), 0)
	must(err)
	l.model = model.Start(l.reply)
	l.keyed = model.Start(l.reply).RequireKey(world.Key)
	l.env = append(l.env, world.KeyEnv+"="+world.Key)

	write(filepath.Join(l.home, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.org\n[gc]\nauto = 0\n")
	write(l.knownHosts(), fmt.Sprintf("[%s]:%d %s\n", l.box.Host, l.link.Port, l.box.HostKey))
	write(l.sshConfig(), fmt.Sprintf(`IdentitiesOnly yes
IdentityAgent none
GlobalKnownHostsFile /dev/null
UserKnownHostsFile %q
IdentityFile %q
User %s
`, l.knownHosts(), l.box.Identity, l.box.User))
	l.configure(usualJobs)
	l.project = l.repository("project", projectFiles)
	l.root = filepath.Join(l.box.Home, "project")
	l.exec(l.project, "git", "clone", "--quiet", "--no-hardlinks", ".", l.root)
	l.age(l.root, projectFiles)

	l.addComputer(far, l.link, "--root", l.root)
	l.addComputer(near, l.direct, "--root", l.root)
	l.addComputer(farCopy, l.link)
	l.addComputer(nearCopy, l.direct)
	l.stopDaemons()
	l.fsync = l.timeFsync()
}

func (l *lab) timeFsync() time.Duration {
	file, err := os.Create(filepath.Join(l.dir, "synced"))
	must(err)
	defer file.Close()
	return medians(25, func() sample {
		_, err := file.WriteString("line\n")
		began := time.Now()
		must(errors.Join(err, file.Sync()))
		return sample{wall: time.Since(began)}
	})[0].wall
}

func (l *lab) program(name string) string {
	if l.bin != "" {
		return filepath.Join(l.bin, name)
	}
	path, err := build.Program(l.dir, name)
	must(err)
	return path
}

func (l *lab) state() string      { return filepath.Join(l.home, ".packetflow") }
func (l *lab) sshConfig() string  { return filepath.Join(l.home, ".ssh", "config") }
func (l *lab) knownHosts() string { return filepath.Join(l.home, ".ssh", "known_hosts") }

// units is the size of a workload: n, or less in a quick check.
func (l *lab) units(n int) int { return max(n/l.shrink, 2) }

// configure lets so many jobs run at once.
func (l *lab) configure(concurrentJobs int) {
	write(filepath.Join(l.state(), "config.toml"), fmt.Sprintf(`default_model = "here/model"
[providers.here]
api = "openai-chat"
base_url = %[1]q
[providers.there]
api = "openai-chat"
base_url = %[1]q
from = "computer"
[providers.roomy]
api = "openai-chat"
base_url = %[1]q
context_window = 1000000
[providers.keyed]
api = "openai-chat"
base_url = %[3]q
api_key_env = %[4]q
[limits]
concurrent_jobs = %[2]d
toml_agents = 10000
script_agents = 10000
`, l.model.URL, concurrentJobs, l.keyed.URL, world.KeyEnv))
}

func (l *lab) addComputer(name string, link *netfault.Proxy, flags ...string) {
	l.exec(l.project, append([]string{
		l.binary, "computers", "add", name, l.box.Host, "--port", strconv.Itoa(link.Port),
		"--fingerprint", l.box.Fingerprint, "--ssh-config", l.sshConfig(),
	}, flags...)...)
}

// command has the laptop's environment.
func (l *lab) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Clone(l.env)
	return cmd
}

// exec runs a program that must succeed, and returns its stdout.
func (l *lab) exec(dir string, argv ...string) []byte {
	cmd := l.command(dir, argv...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	expect(err == nil, "%s: %v\n%.2000s\n%.2000s", cmd, err, stdout, stderr.String())
	return stdout
}

// await waits until done reports true. The limit only catches a hang.
func (l *lab) await(what string, done func() bool) {
	for limit := time.Now().Add(2 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		must(l.ctx.Err())
		expect(time.Now().Before(limit), "gave up waiting for %s", what)
	}
}

// rest waits until idle daemons have given their memory back, which they do after two seconds.
func (l *lab) rest() { time.Sleep(3 * time.Second / time.Duration(l.shrink)) }

// close takes down as much as open has set up.
func (l *lab) close() (err error) {
	if l.master != nil {
		_ = l.master.Process.Kill()
		_ = l.master.Wait()
	}
	if l.home != "" {
		err = endProcesses(l.home)
	}
	for _, link := range []*netfault.Proxy{l.link, l.direct} {
		if link != nil {
			err = errors.Join(err, link.Close())
		}
	}
	if l.box != nil {
		err = errors.Join(err, endProcesses(l.box.Home), l.box.Close())
	}
	if l.model != nil {
		l.model.Close()
		l.keyed.Close()
	}
	return errors.Join(err, os.RemoveAll(l.dir))
}

func write(path, text string) {
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(text), 0o600))
}
