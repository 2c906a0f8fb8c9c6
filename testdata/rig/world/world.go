// Package world sets up all that an end-to-end test needs: a laptop with the
// built packetflow and a sample repository, a real SSH server registered as
// gpu-box, and a scripted model. A test package that uses it calls build.Clean
// at the end of TestMain.
package world

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
)

const (
	// Computer is the name that the SSH server is registered under.
	Computer = "gpu-box"
	// Key is what the model server requires, and KeyEnv where the laptop has it.
	Key    = "sk-world-5f1c9a7e3b8d4026"
	KeyEnv = "WORLD_API_KEY"
)

// Options vary a world. The zero value has gpu-box and no model.
type Options struct {
	// Binary, if set, is the packetflow to begin with, in place of this tree's.
	Binary string
	// Script, if set, answers as the default model, scripted/model.
	Script func(model.Request) model.Reply
	// Config is added to the end of config.toml.
	Config string
	// Project holds more files to commit to the sample repository.
	Project fs.FS
	// SmallDisk puts PACKETFLOW_HOME on Disk, which the test can fill.
	SmallDisk bool

	// Deputy has the deputy built too, so that runs can be handed off.
	Deputy bool

	// NoBox leaves the SSH server out.
	NoBox bool
	SSH   sshd.Options
	// Proxy puts the server behind Link, which adds RTT.
	Proxy bool
	RTT   time.Duration
	// Add holds more flags for `computers add`; they win over the world's own.
	Add []string
}

// World is a laptop and its surroundings, which end with the test.
type World struct {
	Binary string
	// Home is the laptop's HOME, State its PACKETFLOW_HOME, and Repo the
	// checkout that commands run in.
	Home, State, Repo string
	// Env is the whole environment of a command. A test may change it.
	Env []string
	// Disk is nil without Options.SmallDisk. With it, State is only the test's
	// own way to PACKETFLOW_HOME, and commands know that folder by another path.
	Disk *Disk

	// Box is gpu-box, and Root its clone of Repo. No agent is there at first.
	Box  *sshd.Server
	Root string
	// SSHConfig keeps the real user's keys and known hosts out of a login.
	SSHConfig string
	Link      *netfault.Proxy
	Model     *model.Server

	t testing.TB
}

// New sets a world up. When the test ends it stops the controller and the
// agents, and fails the test if any process outlives them.
func New(t testing.TB, opts Options) *World {
	t.Helper()
	rig.Need(t, "git")
	w := &World{t: t, Binary: cmp.Or(opts.Binary, build.Packetflow(t))}
	if opts.Deputy {
		build.Deputy(t)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w.must(err)
	w.Home = filepath.Join(dir, "laptop")
	w.State, w.Repo = filepath.Join(w.Home, ".packetflow"), filepath.Join(w.Home, "project")
	w.Env = []string{
		"HOME=" + w.Home, "PACKETFLOW_HOME=" + w.State, "PATH=" + filepath.Dir(w.Binary) + ":" + sshd.Path,
		"SHELL=/bin/sh", "LANG=C.UTF-8", "TERM=xterm-256color", "GIT_CONFIG_NOSYSTEM=1",
		"GORACE=atexit_sleep_ms=0", // or each command would wait a second under the race detector
	}
	// An Ollama that this machine really has must not be found at either end.
	noOllama := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noOllama.Close)
	// Nor may doctor ask its logind.
	apart := []string{"OLLAMA_HOST=" + noOllama.URL, "DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null"}
	w.Env = append(w.Env, apart...)
	opts.SSH.Env = slices.Concat(opts.SSH.Env, apart)
	if opts.SmallDisk {
		w.Disk = mountDisk(t, w.State)
		w.State = w.Disk.dir
	} else {
		w.sharePacked(filepath.Dir(build.Packetflow(t)))
	}
	w.makeRepo(opts.Project)
	w.startModel(opts)
	if !opts.NoBox {
		w.startBox(opts)
	}
	t.Cleanup(w.end)
	if !opts.NoBox {
		port := w.Box.Port
		if w.Link != nil {
			port = w.Link.Port
		}
		w.OK(append([]string{
			"computers", "add", Computer, w.Box.User + "@" + w.Box.Host, "--port", strconv.Itoa(port), "--root", w.Root,
			"--identity", w.Box.Identity, "--fingerprint", w.Box.Fingerprint, "--ssh-config", w.SSHConfig,
		}, opts.Add...)...)
	}
	return w
}

func (w *World) makeRepo(more fs.FS) {
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.org\n")
	w.Write("README.md", "# Sample\n\nA project to try workflows on.\n")
	w.Write("greeting.txt", "hello\n")
	w.Write("src/add.sh", "add() { echo $(($1 + $2)); }\n")
	if more != nil {
		w.must(os.CopyFS(w.Repo, more))
	}
	w.Git(w.Repo, "init", "--quiet", "--initial-branch=main")
	w.Git(w.Repo, "add", ".")
	w.Git(w.Repo, "commit", "--quiet", "--message=Start the sample")
}

func (w *World) startModel(opts Options) {
	config := opts.Config
	if opts.Script != nil {
		w.Model = model.Start(opts.Script).RequireKey(Key)
		w.t.Cleanup(w.Model.Close)
		w.Env = append(w.Env, KeyEnv+"="+Key)
		config = fmt.Sprintf("default_model = \"scripted/model\"\n\n[providers.scripted]\n"+
			"api = \"openai-chat\"\nbase_url = %q\napi_key_env = %q\n\n%s",
			w.Model.URL, KeyEnv, config)
	}
	w.Write(filepath.Join(w.State, "config.toml"), config)
}

func (w *World) startBox(opts Options) {
	w.Box = sshdtest.Start(w.t, opts.SSH)
	w.Root, w.SSHConfig = filepath.Join(w.Box.Home, "project"), filepath.Join(w.Home, ".ssh", "config")
	w.Write(w.SSHConfig, fmt.Sprintf("IdentitiesOnly yes\nIdentityAgent none\nGlobalKnownHostsFile /dev/null\nUserKnownHostsFile %q\n",
		filepath.Join(w.Home, ".ssh", "known_hosts")))
	w.Git(w.Repo, "clone", "--quiet", "--no-hardlinks", ".", w.Root)
	if w.Box.UID != os.Getuid() && os.Getuid() == 0 {
		w.must(filepath.WalkDir(w.Root, func(path string, _ fs.DirEntry, err error) error {
			return cmp.Or(err, os.Lchown(path, w.Box.UID, -1))
		}))
	}
	if opts.Proxy {
		var err error
		w.Link, err = netfault.Start(w.Box.Addr(), opts.RTT)
		w.must(err)
		w.t.Cleanup(func() { _ = w.Link.Close() })
	}
}

// Write makes a file and its folders. A relative path is within Repo.
func (w *World) Write(path, text string) {
	w.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Repo, path)
	}
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(text), 0o644))
}

// Git runs git in dir, and returns its output without the final newline.
func (w *World) Git(dir string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "safe.directory=*"}, args...)...)
	cmd.Dir, cmd.Env = dir, w.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// For is the same world as a subtest uses it: failures are that test's, and
// changes to Env and Binary last only as long as it does.
func (w *World) For(t testing.TB) *World {
	sub := *w
	sub.t, sub.Env = t, slices.Clone(w.Env)
	return &sub
}
