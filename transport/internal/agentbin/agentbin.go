// Package agentbin supplies the agent or the deputy for a platform, hashed and
// gzipped: a binary that was installed beside packetflow, or else one built from source.
package agentbin

import (
	"context"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/internal/buildflags"
)

// Name is the agent's file name, before any platform or build is added.
const Name = "packetflow-agent"

// payload is one of the programs that packetflow uploads.
type payload struct {
	noun string
	// flags are added to its build.
	flags []string
}

var (
	agent  = payload{"agent", buildflags.Agent}
	deputy = payload{"deputy", buildflags.Deputy}
)

func (p payload) name() string { return "packetflow-" + p.noun }

// Finder finds agents and caches them. It is safe for concurrent use, and
// several processes may share a cache.
type Finder struct {
	payload
	cache  cache
	dirs   []string
	source fs.FS
	// turn is held for the building and packing of one program.
	turn chan struct{}
	// sourceKey is the hash of the source.
	sourceKey func() (string, error)
}

// NewFinder looks for prebuilt agents in dirs. source may be nil.
func NewFinder(cacheDir string, dirs []string, source fs.FS) *Finder {
	return &Finder{
		payload: agent, cache: cache(cacheDir), dirs: dirs, source: source, turn: make(chan struct{}, 1),
		sourceKey: sync.OnceValues(func() (string, error) { return sourceKey(source) }),
	}
}

// Deputies is a finder of deputies in the same places. source may be nil.
func (f *Finder) Deputies(source fs.FS) *Finder {
	deputies := NewFinder(filepath.Join(string(f.cache), "deputies"), f.dirs, source)
	deputies.payload = deputy
	return deputies
}

// InstallDirs are the folders where an installation keeps its agents.
func InstallDirs() []string {
	exe, err := os.Executable()
	if err == nil {
		exe, err = filepath.EvalSymlinks(exe)
	}
	if err != nil {
		return nil
	}
	return []string{filepath.Dir(exe), filepath.Join(filepath.Dir(exe), "..", "libexec", "packetflow")}
}

// Platform turns the output of `uname -sm` into a name such as linux/amd64.
func Platform(uname string) (string, error) {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	arch := map[string]string{"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}[machine]
	if platform := system + "/" + arch; supported(platform) {
		return platform, nil
	}
	return "", unsupported(uname)
}

func supported(platform string) bool {
	return slices.Contains([]string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}, platform)
}

func unsupported(platform string) error {
	return fmt.Errorf("the platform %q is not supported: the agent runs on Linux and macOS, on amd64 and arm64", platform)
}

// Find returns the agent for platform. env is the user's environment, in
// which a build looks for Go, and notice hears when one starts.
func (f *Finder) Find(ctx context.Context, platform string, env []string, notice func(string)) (Binary, error) {
	if !supported(platform) {
		return Binary{}, unsupported(platform)
	}
	tag := strings.ReplaceAll(platform, "/", "-")
	var key string
	var produce func(scratch string) (string, error)
	if path, info := f.prebuilt(tag); path != "" {
		key = digest(fmt.Appendf(nil, "%s %d %d", path, info.Size(), info.ModTime().UnixNano()))
		produce = func(string) (string, error) { return path, nil }
	} else if f.source != nil {
		var err error
		key, err = f.sourceKey()
		if err != nil {
			return Binary{}, err
		}
		produce = func(scratch string) (string, error) {
			notice("building the " + f.noun + " for " + platform + " (once)")
			return f.build(ctx, f.source, platform, env, scratch)
		}
	} else {
		return Binary{}, fmt.Errorf("there is no %s for %s: put %s-%s from a release beside packetflow", f.noun, platform, f.name(), tag)
	}

	if binary, ok := f.cache.get(tag, key); ok {
		return binary, nil
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return Binary{}, context.Cause(ctx)
	}
	if binary, ok := f.cache.get(tag, key); ok {
		return binary, nil
	}
	return f.cache.put(tag, key, produce)
}

func (f *Finder) prebuilt(tag string) (string, fs.FileInfo) {
	names := []string{f.name() + "-" + tag}
	if tag == runtime.GOOS+"-"+runtime.GOARCH {
		names = append(names, f.name())
	}
	for _, name := range names {
		for _, dir := range f.dirs {
			path := filepath.Join(dir, name)
			info, err := os.Stat(path)
			// `go install` links against this machine's C library, which the
			// computer may lack. A build from source is static.
			if err == nil && info.Mode().IsRegular() && (f.source == nil || !dynamic(path)) {
				return path, info
			}
		}
	}
	return "", nil
}

func dynamic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
