package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

type files = map[string]string

// bench is a job and its tools. The tools are made at the first call.
type bench struct {
	*drivertest.Task
	t   testing.TB
	set *Set
}

func newBench(t testing.TB, content files) *bench {
	return &bench{Task: drivertest.New(t, content), t: t}
}

func (b *bench) path(name string) string { return filepath.Join(b.Where.Dir, name) }

func (b *bench) call(name, arguments string) jobs.Message {
	if b.set == nil {
		b.set = New(b.Task)
	}
	return b.set.Call(b.t.Context(), jobs.ToolCall{Name: name, Arguments: arguments})
}

func (b *bench) gives(name, arguments, want string) {
	b.t.Helper()
	if got := b.call(name, arguments); got.Failed || got.Text != want {
		b.t.Errorf("%s %s = %q (failed: %v), want %q", name, arguments, got.Text, got.Failed, want)
	}
}

func (b *bench) fails(name, arguments, want string) {
	b.t.Helper()
	if got := b.call(name, arguments); !got.Failed || !strings.Contains(got.Text, want) {
		b.t.Errorf("%s %s = %q (failed: %v), want a failure with %q", name, arguments, got.Text, got.Failed, want)
	}
}

func (b *bench) holds(name, want string) {
	b.t.Helper()
	if got, err := os.ReadFile(b.path(name)); err != nil || string(got) != want {
		b.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) sh(script string) {
	b.t.Helper()
	var out Output
	exit, err := b.Run(b.t.Context(), task.Command{Args: []string{"sh", "-ec", script}, Stdout: &out, Stderr: &out})
	if err != nil || exit.Code != 0 {
		b.t.Fatalf("%s: %v\n%s", script, err, &out)
	}
}

func TestOffered(t *testing.T) {
	const reads, shells = "read_file list_dir glob search", " shell process_output process_wait process_stop"
	for name, c := range map[string]struct {
		change func(*bench)
		want   string
	}{
		"write job":    {func(*bench) {}, reads + shells + " write_file edit_file"},
		"read-only":    {func(b *bench) { b.Where.Writable = false }, reads + shells},
		"write denied": {func(b *bench) { b.Job.Permissions.Write = jobs.Deny }, reads + shells},
		"no policy":    {func(b *bench) { b.Job.Permissions = jobs.Permissions{} }, reads},
		"no sandbox":   {func(b *bench) { b.NoSandbox, b.Where.Writable = true, false }, reads},
		"no sandbox, but may ask": {
			func(b *bench) { b.NoSandbox, b.Where.Writable, b.Job.Permissions.Unconfined = true, false, jobs.Ask }, reads + shells,
		},
		"chosen": {func(b *bench) { b.Job.Tools = []string{"search"} }, "search"},
		"shell":  {func(b *bench) { b.Job.Tools = []string{"search", "shell"} }, "search" + shells},
		"none":   {func(b *bench) { b.Job.Tools = []string{} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, nil)
			c.change(b)
			var names []string
			for _, tool := range New(b).Offered() {
				names = append(names, tool.Name)
				if !json.Valid(tool.Parameters) {
					t.Errorf("the parameters of %s are not JSON", tool.Name)
				}
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			for _, tool := range all {
				if !slices.Contains(names, tool.name) {
					b.fails(tool.name, `{"path":"a","content":"","command":"true","pattern":"a"}`, Refusal(b, tool.name).Error())
				}
			}
		})
	}
}

func TestBadArguments(t *testing.T) {
	b := newBench(t, files{"a": "x"})
	b.fails("read_file", `{"path":`, "not a JSON object")
	b.fails("read_file", ``, `"path" is required`)
	b.fails("read_file", `{"path":"a","limit":"ten"}`, `"limit" must be of type int`)
	b.fails("write_file", `{"path":"a"}`, `"content" is required`)
	b.fails("edit_file", `{"path":"a","old":"x"}`, `"new" is required`)
	b.fails("search", `{"pattern":"f("}`, "set literal")
	b.fails("glob", `{"pattern":"[a"}`, "malformed")
	b.holds("a", "x")
}

func TestConfinement(t *testing.T) {
	b := newBench(t, files{"src/in.txt": "inside\n", "../out/secret.txt": "secret\n", "../data/d.txt": "data\n", "../one.txt": "one\n"})
	b.Job.Permissions.Shell = jobs.Ask
	b.Where.Linked = []string{b.path("../data"), b.path("../one.txt")}
	for link, target := range map[string]string{
		"abs": b.path("src/in.txt"), "dir": "src", "data": b.path("../data"), "one": "../one.txt",
		"escape": "../out", "leak": b.path("../out/secret.txt"), "dangling": "../out/new.txt", "cycle": "cycle",
	} {
		b.must(os.Symlink(target, b.path(link)))
	}
	for _, path := range []string{"abs", "dir/in.txt", b.path("src/in.txt"), "src/../src/in.txt"} {
		b.gives("read_file", `{"path":"`+path+`"}`, "1\tinside\n")
	}
	b.gives("read_file", `{"path":"data/d.txt"}`, "1\tdata\n")
	b.gives("read_file", `{"path":"one"}`, "1\tone\n")
	b.fails("write_file", `{"path":"data/d.txt","content":""}`, "may only read")
	b.fails("read_file", `{"path":"cycle"}`, "symbolic links")

	outside := []string{"..", "../out/secret.txt", b.path("../out"), "escape", "escape/a/b", "leak", "dangling", b.Where.Dir + "2"}
	for _, path := range outside {
		for _, tool := range []string{"read_file", "list_dir", "glob", "search", "write_file", "edit_file"} {
			b.fails(tool, `{"path":"`+path+`","pattern":"s","content":"x","old":"s","new":"x"}`, "outside this job's folders")
		}
	}
	b.fails("glob", `{"pattern":"../out/*"}`, "outside this job's folders")
	b.gives("search", `{"pattern":"secret|inside"}`, "src/in.txt:1:inside\n")
	b.holds("../out/secret.txt", "secret\n")
}

func TestSpecialFilesDoNotHang(t *testing.T) {
	b := newBench(t, files{"a": "x\n"})
	b.must(syscall.Mkfifo(b.path("pipe"), 0o600))
	b.must(syscall.Mkfifo(b.path("AGENTS.md"), 0o600))
	b.fails("read_file", `{"path":"pipe"}`, "not a regular file")
	b.fails("write_file", `{"path":"pipe","content":"x"}`, "not a regular file")
	b.fails("list_dir", `{"path":"pipe"}`, "not a directory")
	b.gives("search", `{"pattern":"x"}`, "a:1:x\n")
	if guides := Guides(b.Where); guides != nil {
		t.Errorf("guides = %v", guides)
	}
}

func TestReadFile(t *testing.T) {
	b := newBench(t, files{
		"dos": bom + "a\r\nb\r\nc", "empty": "", "bin": "a\x00b", "latin": "caf\xe9\n",
		"wide": strings.Repeat("x", 100_000) + "\nnext\n", "long": strings.Repeat(strings.Repeat("y", 99)+"\n", 5000),
	})
	b.gives("read_file", `{"path":"dos"}`, "1\ta\n2\tb\n3\tc\n")
	b.gives("read_file", `{"path":"dos","offset":2,"limit":1}`, "2\tb\n[more follows; read on with offset 3]")
	b.gives("read_file", `{"path":"empty"}`, "(the file is empty)")
	b.gives("read_file", `{"path":"latin"}`, "1\tcaf\uFFFD\n")
	b.gives("read_file", `{"path":"wide"}`,
		"1\t"+strings.Repeat("x", 2000)+" [98000 more bytes in this line; read it alone with limit 1]\n2\tnext\n")
	b.fails("read_file", `{"path":"dos","offset":4}`, "past the last line, 3")
	b.fails("read_file", `{"path":"bin"}`, "binary")
	b.fails("read_file", `{"path":"."}`, "use list_dir")
	b.fails("read_file", `{"path":"gone"}`, "gone: no such file")
	if got := b.call("read_file", `{"path":"long"}`).Text; len(got) > maxOutput+200 || !strings.HasSuffix(got, "offset 475]") {
		t.Errorf("a long file gave %d bytes that end in %q", len(got), got[len(got)-40:])
	}
}

func TestShell(t *testing.T) {
	b := newBench(t, nil)
	b.Where.Writable = false
	b.gives("shell", `{"command":"echo out; printf err >&2"}`, "out\nerr\n[exit code 0]")
	b.fails("shell", `{"command":"echo 'a: Permission denied'; exit 3"}`, "--shared-worktree]\n[exit code 3]")
	b.fails("shell", `{"command":"exec sleep 600","timeout":0.05}`, "stopped after 50ms")
	got := b.call("shell", `{"command":"seq 100000"}`).Text
	if len(got) > maxOutput || !strings.HasPrefix(got, "1\n2\n") || !strings.Contains(got, "100000\n[to see the part left out") {
		t.Errorf("long output gave %d bytes: %s", len(got), jobs.Clip(got, 300))
	}
	c := b.set.Commands.Last()
	if len(c) != 4 || c[0].Tail != "out\nerr" || c[1].Exit != 3 || c[2].Exit != -1 || len(c[3].Tail) != maxTail {
		t.Errorf("commands = %+v", c)
	}
}
