// Package release_test installs packetflow in each way that docs/install.md
// gives, from a clone of the last commit, and runs a job with it over real SSH.
package release_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const here = runtime.GOOS + "/" + runtime.GOARCH

func TestMain(m *testing.M) {
	code := m.Run()
	build.Clean()
	os.Exit(code)
}

func TestGoInstallServesAnotherPlatformWithoutItsCheckout(t *testing.T) {
	t.Parallel()
	checkout, bin := clone(t), t.TempDir()
	// These settings only save time: they share the other builds' cache, and link quicker.
	run(t, checkout, "env", "CGO_ENABLED=0", "GOBIN="+bin, "go", "install", "-trimpath", "-ldflags=-s -w", "./cmd/packetflow")
	must(t, os.RemoveAll(checkout))

	w := installed(t, filepath.Join(bin, "packetflow"), emulated(t))
	settings := strings.Split(run(t, ".", "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE"), "\n")
	w.Env = append(w.Env, "PATH="+filepath.Join(settings[0], "bin")+":"+sshd.Path,
		"GOCACHE="+settings[1], "GOMODCACHE="+settings[2], "GOPROXY=off", "GOTOOLCHAIN=local")
	if progress := greet(t, w, "linux/arm64"); !strings.Contains(progress, "building the agent for linux/arm64") {
		t.Errorf("the build was not announced:\n%s", progress)
	}
}

func TestReleaseNeedsNoGo(t *testing.T) {
	t.Parallel()
	rig.Need(t, "goreleaser")
	checkout, opt := clone(t), t.TempDir()
	platform := strings.Replace(here, "/", "_", 1)
	run(t, checkout, "git", "tag", "v99.1.2")
	run(t, checkout, "scripts/release/release.sh", platform)

	name := "packetflow_99.1.2_" + platform
	archive := filepath.Join(checkout, "dist", name+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, archive))), name)
	if got := read(t, filepath.Join(checkout, "dist", "checksums.txt")); got != want {
		t.Errorf("checksums.txt is %q, want %q", got, want)
	}
	run(t, opt, "tar", "-xzf", archive)
	must(t, os.RemoveAll(checkout))
	dir, link := filepath.Join(opt, name), filepath.Join(t.TempDir(), "packetflow")
	must(t, os.Symlink(filepath.Join(dir, "packetflow"), link))

	t.Run("contents", func(t *testing.T) {
		for _, platform := range []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"} {
			wantPlatform(t, filepath.Join(dir, "packetflow-agent-"+strings.Replace(platform, "/", "-", 1)), platform)
		}
		for file, want := range map[string]string{
			"completions/packetflow.bash": "complete -o default -F __start_packetflow packetflow",
			"completions/_packetflow":     "#compdef packetflow",
			"completions/packetflow.fish": "complete -c packetflow",
			"man/man1/packetflow.1":       ".TP\n\\fB\\-\\-sync\\fR\n\\&work on a snapshot",
			"docs/cli.md":                 "# The command line",
		} {
			if !strings.Contains(read(t, filepath.Join(dir, file)), want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
	})
	t.Run("a job", func(t *testing.T) {
		w := installed(t, link, world.Options{})
		tools := t.TempDir()
		for _, program := range []string{"git", "sh", "ssh"} {
			must(t, os.Symlink(rig.Need(t, program), filepath.Join(tools, program)))
		}
		w.Env = append(w.Env, "PATH="+tools)
		if got := w.OK("version").Stdout; got != "packetflow v99.1.2 "+here+"\n" {
			t.Errorf("the version is %q", got)
		}
		greet(t, w, here)
	})
}

func clone(t *testing.T) string {
	t.Helper()
	top, err := exec.Command(rig.Need(t, "git"), "rev-parse", "--show-toplevel").Output()
	if err != nil {
		rig.Missing(t, "the source is not a git checkout")
	}
	dir := filepath.Join(t.TempDir(), "checkout")
	run(t, ".", "git", "clone", "--quiet", "--depth=1", "--no-tags", "file://"+strings.TrimSpace(string(top)), dir)
	return dir
}

// installed is a world whose laptop has binary, and no controller yet.
func installed(t *testing.T, binary string, opts world.Options) *world.World {
	w := world.New(t, opts)
	w.OK("controller", "stop")
	w.Binary = binary
	return w
}

// greet runs a job on the computer, whose one agent must be for platform, and
// returns the run's progress.
func greet(t *testing.T, w *world.World, platform string) string {
	t.Helper()
	w.Write(filepath.Join(w.Root, "greeting.txt"), "hello from the box\n")
	w.Write("greet.toml", "schema_version = 1\n[[phases]]\nname = 'main'\n[[phases.steps]]\nname = 'greet'\nprovider = 'shell'\nprompt = 'cat greeting.txt'\n")
	result := w.OK("workflows", "run", "--computer", world.Computer, "./greet.toml")
	if result.Stdout != "hello from the box\n" {
		t.Errorf("the job gave: %v", result)
	}
	agents, _ := filepath.Glob(filepath.Join(w.Box.Home, ".packetflow", "agent", "bin", "*"))
	if len(agents) != 1 {
		t.Fatalf("the computer has the agents %q", agents)
	}
	wantPlatform(t, agents[0], platform)
	return result.Stderr
}

func wantPlatform(t *testing.T, program, platform string) {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	must(t, err)
	var settings []string
	for _, setting := range info.Settings {
		settings = append(settings, setting.Key+"="+setting.Value)
	}
	system, arch, _ := strings.Cut(platform, "/")
	for _, want := range []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"} {
		if !slices.Contains(settings, want) {
			t.Errorf("%s was built with %q, and not %s", program, settings, want)
		}
	}
}

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
