package spec_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/packetflow/packetflow/spec"
)

func layer(scope spec.Scope, names ...string) spec.Layer {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return spec.Layer{Scope: scope, FS: files, Dir: "/" + string(scope)}
}

// readOnlyFS answers ReadFile, and fails every other call.
type readOnlyFS func(name string) ([]byte, error)

func (f readOnlyFS) ReadFile(name string) ([]byte, error) { return f(name) }
func (readOnlyFS) Open(string) (fs.File, error)           { return nil, errors.ErrUnsupported }

func TestFindByPrecedence(t *testing.T) {
	layers := []spec.Layer{
		layer(spec.ScopeProject, ".claude/workflows/review.js"),
		layer(spec.ScopeRemoteProject, ".packetcode/workflows/review.toml", ".zcode/workflows/my café.workflow.js"),
		layer(spec.ScopeUser, ".packetcode/workflows/review.toml", ".packetcode/workflows/fix.toml"),
		spec.Builtins(),
	}
	for _, c := range []struct {
		name  string
		scope spec.Scope
		kind  spec.Kind
		path  string
	}{
		{"review", spec.ScopeProject, spec.KindScript, "/project/.claude/workflows/review.js"},
		{"my café", spec.ScopeRemoteProject, spec.KindScript, "/remote-project/.zcode/workflows/my café.workflow.js"},
		{"fix", spec.ScopeUser, spec.KindTOML, "/user/.packetcode/workflows/fix.toml"},
		{"survey", spec.ScopeBuiltin, spec.KindTOML, ""},
		{"user:review", spec.ScopeUser, spec.KindTOML, "/user/.packetcode/workflows/review.toml"},
		{"builtin:review", spec.ScopeBuiltin, spec.KindTOML, ""},
	} {
		got, err := spec.Find(c.name, layers...)
		if got.Scope != c.scope || got.Kind != c.kind || got.Path != c.path || len(got.Data) == 0 ||
			got.ClaudeCompatible() != (c.name == "review") {
			t.Errorf("%s: got %s %s %s, %v", c.name, got.Scope, got.Kind, got.Path, err)
		}
	}
	for _, name := range []string{"nope", "user:survey"} {
		var missing *spec.NotFoundError
		if _, err := spec.Find(name, layers...); !errors.As(err, &missing) || missing.Name != name {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"", "..", "../review", "a/b", `a\b`, "a\n", "user:", strings.Repeat("a", 201)} {
		_, err := spec.Find(name, layers...)
		fails(t, err, "not a workflow's name")
	}
}

func TestFindNeverFallsBack(t *testing.T) {
	twice := layer(spec.ScopeUser, ".packetcode/workflows/review.toml", ".claude/workflows/review.js")
	_, err := spec.Find("review", twice, spec.Builtins())
	fails(t, err, "/user/.packetcode/workflows/review.toml and /user/.claude/workflows/review.js")

	broken := spec.Layer{Scope: spec.ScopeRemoteProject, FS: readOnlyFS(func(name string) ([]byte, error) {
		if strings.HasPrefix(name, ".zcode") {
			return nil, fs.ErrPermission
		}
		return nil, fs.ErrNotExist
	})}
	if _, err = spec.Find("review", broken, spec.Builtins()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	if _, err = spec.List(broken); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestFindCostsOneRoundOfReads(t *testing.T) {
	// Each read waits for the other two, so reading in turn is a deadlock.
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		all.Add(3)
		remote := readOnlyFS(func(name string) ([]byte, error) {
			all.Done()
			all.Wait()
			if strings.HasSuffix(name, ".toml") {
				return []byte("x"), nil
			}
			return nil, fs.ErrNotExist
		})
		var touched atomic.Bool
		lower := readOnlyFS(func(string) ([]byte, error) { touched.Store(true); return nil, fs.ErrNotExist })
		if _, err := spec.Find("a", spec.Layer{FS: remote}, spec.Layer{FS: lower}); err != nil || touched.Load() {
			t.Errorf("error %v; lower layer touched: %v", err, touched.Load())
		}
	})
}

func TestListOnDisk(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".claude", ".packetcode/workflows/good.toml", ".packetcode/workflows/._good.toml",
		".packetcode/workflows/notes.md", ".packetcode/workflows/both.toml", ".zcode/workflows/both.workflow.js"} {
		write(t, dir, name, "text")
	}
	huge := write(t, dir, ".zcode/workflows/huge.workflow.js", "")
	pipe := filepath.Join(dir, ".packetcode/workflows/pipe.toml")
	if err := errors.Join(os.Truncate(huge, 8<<30), syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	project := spec.DirLayer(spec.ScopeProject, dir)
	entries, err := spec.List(project)
	if len(entries) != 4 {
		t.Fatalf("got %+v, %v", entries, err)
	}
	fails(t, entries[0].Err, "both.toml", "both.workflow.js")
	fails(t, entries[2].Err, huge, "limit of 512 KiB")
	fails(t, entries[3].Err, "not a regular file")
	good, err := spec.Find("good", project)
	if err != nil || string(entries[1].Source.Data) != "text" || entries[1].Source.Path != good.Path || entries[2].Source.Name != "huge" {
		t.Errorf("got %+v, %v", entries, err)
	}
	_, err = spec.ReadPath(huge)
	fails(t, err, "limit of 512 KiB")
}

func TestReadPath(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "é b/.claude/workflows/a.workflow.js", "abc")
	t.Chdir(filepath.Dir(path))
	got, err := spec.ReadPath("a.workflow.js")
	if got.Name != "a" || got.Scope != spec.ScopePath || got.Path != path || !got.ClaudeCompatible() ||
		got.SHA256() != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err = spec.ReadPath("gone.toml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	_, err = spec.ReadPath(write(t, dir, "a.yaml", ""))
	fails(t, err, "ends in .toml")
	for arg, want := range map[string]bool{"review": false, "v1.2": false, "user:a": false, "a.toml": true, "a.js": true, "./a": true} {
		if spec.IsPath(arg) != want {
			t.Errorf("IsPath(%q) is %v", arg, !want)
		}
	}
}
