package agentbin

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
)

const here = runtime.GOOS + "/" + runtime.GOARCH

func program(t *testing.T, f *Finder, platform string, env []string, notice func(string)) []byte {
	t.Helper()
	binary, err := f.Find(t.Context(), platform, env, notice)
	if err != nil {
		t.Error(err)
		return nil
	}
	data, err := binary.Bytes(false)
	if err != nil || digest(data) != binary.SHA256 {
		t.Errorf("the program does not match its hash: %v", err)
	}
	return data
}

func TestPrebuiltAgents(t *testing.T) {
	bin, libexec := t.TempDir(), t.TempDir()
	f := NewFinder(t.TempDir(), []string{bin, libexec}, nil)
	for _, step := range []struct{ dir, name, platform string }{
		{bin, Name, here},
		{libexec, Name + "-" + strings.Replace(here, "/", "-", 1), here},
		{libexec, Name + "-darwin-amd64", "darwin/amd64"},
	} {
		for _, text := range []string{step.name, step.name + ", upgraded"} {
			if err := os.WriteFile(filepath.Join(step.dir, step.name), []byte(text), 0o755); err != nil {
				t.Fatal(err)
			}
			if got := program(t, f, step.platform, nil, nil); string(got) != text {
				t.Errorf("for %s got %q, want %q", step.platform, got, text)
			}
		}
	}
}

func source(main string) fstest.MapFS {
	return fstest.MapFS{
		"go.mod":                       {Data: []byte("module example\n")},
		"cmd/packetflow-agent/main.go": {Data: []byte("package main\n" + main)},
	}
}

func TestBuildsOnceWhateverTheUsersSettings(t *testing.T) {
	cache := t.TempDir()
	hostile := []string{"GOFLAGS=-mod=vendor -race", "GOWORK=/none/go.work", "GOOS=plan9", "CGO_ENABLED=1"}
	var builds atomic.Int32
	notice := func(string) { builds.Add(1) }
	f := NewFinder(cache, nil, source("func main() {}"))
	var finding sync.WaitGroup
	for range 3 {
		finding.Go(func() { program(t, f, "linux/arm64", hostile, notice) })
	}
	finding.Wait()

	// A later process needs no Go.
	data := program(t, NewFinder(cache, nil, source("func main() {}")), "linux/arm64", []string{"PATH="}, notice)
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || file.Machine != elf.EM_AARCH64 || file.Section(".symtab") != nil || builds.Load() != 1 {
		t.Errorf("%d builds gave %+v, %v", builds.Load(), file, err)
	}
	if entries, _ := os.ReadDir(cache); len(entries) != 1 {
		t.Errorf("the cache holds %v", entries)
	}
}

func TestNoAgentToBeHad(t *testing.T) {
	for want, c := range map[string]struct {
		finder   *Finder
		platform string
		env      []string
	}{
		`"linux/386" is not supported`:                    {NewFinder(t.TempDir(), nil, nil), "linux/386", nil},
		"put packetflow-agent-linux-arm64 from a release": {NewFinder(t.TempDir(), nil, nil), "linux/arm64", nil},
		"no go on your PATH":                              {NewFinder(t.TempDir(), nil, source("")), here, []string{"PATH=/none"}},
		"syntax error":                                    {NewFinder(t.TempDir(), nil, source("func {")), "linux/arm64", nil},
	} {
		if _, err := c.finder.Find(t.Context(), c.platform, c.env, func(string) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPlatform(t *testing.T) {
	for uname, want := range map[string]string{
		"Linux x86_64": "linux/amd64", "Linux aarch64": "linux/arm64", "Darwin arm64": "darwin/arm64",
		"Linux armv7l": "", "MINGW64_NT-10.0 x86_64": "", "": "",
	} {
		if got, err := Platform(uname); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", uname, got, err)
		}
	}
}
