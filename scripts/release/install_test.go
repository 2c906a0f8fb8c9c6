// Package release_test installs packetflow in each way that docs/install.md
// gives, from a clone of the last commit, and with it runs a job over real SSH
// and hands another off.
package release_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const here = runtime.GOOS + "/" + runtime.GOARCH

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// Each way to install compiles the programs anew, and a deputy for another platform takes minutes more.
var (
	installs      = flag.Bool("installs", false, "run the tests that install packetflow")
	crossDeputies = flag.Bool("cross-deputies", false, "build and try the deputies of other platforms too")
)

func skipUnlessAsked(t *testing.T) {
	t.Helper()
	if !*installs {
		t.Skip("it compiles for minutes: run it with -installs, as .ci/run does")
	}
}

func TestMain(m *testing.M) {
	code := m.Run()
	build.Clean()
	os.Exit(code)
}

func TestGoInstallNeedsNoCheckoutAfterwards(t *testing.T) {
	skipUnlessAsked(t)
	t.Parallel()
	checkout, bin := clone(t), t.TempDir()
	// These settings only save time: they share the other builds' cache, and link quicker.
	run(t, checkout, "env", "CGO_ENABLED=0", "GOBIN="+bin, "go", "install", "-trimpath", "-ldflags=-s -w", "./cmd/packetflow")
	must(t, os.RemoveAll(checkout))

	try := func(t *testing.T, opts world.Options, platform string, deputyToo bool) {
		w := installed(t, filepath.Join(bin, "packetflow"), opts)
		w.Env = append(w.Env, goEnv(t)...)
		progress := greet(t, w, platform)
		if !strings.Contains(progress, "building the agent for "+platform) || strings.Contains(progress, "the deputy") {
			t.Errorf("the agent's build was not announced, or not alone:\n%s", progress)
		}
		if !deputyToo {
			return
		}
		if progress := handOff(t, w, platform); !strings.Contains(progress, "building the deputy for "+platform) {
			t.Errorf("the deputy's build was not announced:\n%s", progress)
		}
	}
	t.Run("this platform", func(t *testing.T) { try(t, world.Options{}, here, true) })
	t.Run("another", func(t *testing.T) { try(t, emulated(t), "linux/arm64", *crossDeputies) })
}

// goEnv lets a world's laptop compile, with this process's caches and no network.
// packetflow sets GOFLAGS aside, so its go puts ours back: the cache is keyed by them.
func goEnv(t *testing.T) []string {
	t.Helper()
	settings := strings.Split(run(t, ".", "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS"), "\n")
	dir := t.TempDir()
	script := "#!/bin/sh\n" + `GOFLAGS="$GOFLAGS $TEST_GOFLAGS" exec "$GOROOT/bin/go" "$@"` + "\n"
	must(t, os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o755))
	return []string{
		"PATH=" + dir + ":" + sshd.Path, "GOROOT=" + settings[0], "GOCACHE=" + settings[1], "GOMODCACHE=" + settings[2],
		"TEST_GOFLAGS=" + settings[3], "GOPROXY=off", "GOTOOLCHAIN=local",
	}
}

func TestReleaseNeedsNoGo(t *testing.T) {
	skipUnlessAsked(t)
	t.Parallel()
	rig.Need(t, "goreleaser")
	checkout, opt := clone(t), t.TempDir()
	platform := strings.Replace(here, "/", "_", 1)
	run(t, checkout, "git", "tag", "v99.1.2")
	release := []string{"scripts/release/release.sh", "--trial", platform}
	deputies := []string{here}
	if *crossDeputies {
		release = []string{"scripts/release/release.sh", platform}
		deputies = platforms
	}
	run(t, checkout, release...)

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
		for program, platforms := range map[string][]string{"packetflow-agent": platforms, "packetflow-deputy": deputies} {
			for _, platform := range platforms {
				wantPlatform(t, filepath.Join(dir, program+"-"+strings.Replace(platform, "/", "-", 1)), platform)
			}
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
	t.Run("a job and a hand-off", func(t *testing.T) {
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
		handOff(t, w, here)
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

// greet runs a job on the computer, which must get nothing but an agent for
// platform, and returns the run's progress.
func greet(t *testing.T, w *world.World, platform string) string {
	t.Helper()
	w.Write(filepath.Join(w.Root, "greeting.txt"), "hello from the box\n")
	w.Write("greet.toml",
		"schema_version = 1\n[[phases]]\nname = 'main'\n[[phases.steps]]\nname = 'greet'\n"+
			"provider = 'shell'\nprompt = 'cat greeting.txt'\n")
	result := w.OK("workflows", "run", "--computer", world.Computer, "./greet.toml")
	if result.Stdout != "hello from the box\n" {
		t.Errorf("the job gave: %v", result)
	}
	wantUploads(t, w, platform, "packetflow-agent")
	return result.Stderr
}

// handOff has the computer drive a script, which needs all of the deputy, and returns the run's progress.
func handOff(t *testing.T, w *world.World, platform string) string {
	t.Helper()
	w.Write("greet.workflow.js",
		"export const meta = {name: 'greet', description: 'Greet'};\nreturn await agent('cat greeting.txt', {model: 'shell/sh'});\n")
	result := w.OK("workflows", "run", "--computer", world.Computer, "--hand-off", "./greet.workflow.js")
	handed := world.JSON[api.Run](w, "workflows", "show", "last")
	if handed.DrivenBy != world.Computer || !strings.Contains(result.Stdout, "hello from the box") {
		t.Errorf("the run was driven by %q, and gave: %v", handed.DrivenBy, result)
	}
	wantUploads(t, w, platform, "packetflow-agent", "packetflow-deputy")
	return result.Stderr
}

// wantUploads checks that the computer has one build of each of these programs, and no other.
func wantUploads(t *testing.T, w *world.World, platform string, programs ...string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(w.Box.Home, ".packetflow", "agent", "bin", "*"))
	if !slices.EqualFunc(paths, programs, func(path, program string) bool { return strings.HasPrefix(filepath.Base(path), program) }) {
		t.Fatalf("the computer has %q, and not %q", paths, programs)
	}
	for _, path := range paths {
		wantPlatform(t, path, platform)
	}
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
