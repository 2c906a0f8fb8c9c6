package tools

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

const dependency = "go/pkg/mod/lib@v1/dist/lib.go"

func TestADependencyIsReadAndNoKey(t *testing.T) {
	b := newBench(t, nil)
	home := realPath(b.Env["HOME"])
	secrets := []string{
		".ssh/config", ".aws/config", ".netrc", ".bashrc", ".config/gh/hosts.yml", ".claude/a", ".cargo/credentials.toml", "state/state.db",
		"other/.env", "other/.git/config", "vault/keyring", "dotfiles/zshrc", "codex/auth.json", "tmp/packetflow-job-other/tmp/a",
	}
	content := files{dependency: "found\n", "go/pkg/mod/lib@v1/.gitignore": "dist\n", "other/.env.d/.env/lib.py": "1\n"}
	for _, name := range secrets {
		content[name] = "found a secret\n"
	}
	drivertest.Write(t, home, content)
	b.Where.State, b.Env["CODEX_HOME"] = []string{home + "/state"}, home+"/codex"
	for link, target := range map[string]string{
		home + "/.gnupg": "vault", home + "/.zshrc": "dotfiles/zshrc", home + "/plain": ".netrc", home + "/.ssh/out": "../" + dependency,
		b.path("keys"): home + "/.ssh", b.path("lib"): home + "/" + dependency, b.TempDir() + "/keys": home + "/.ssh",
	} {
		b.must(os.Symlink(target, link))
	}

	for _, path := range []string{home + "/" + dependency, "~/" + dependency, "lib"} {
		b.gives("read_file", `{"path":"`+path+`"}`, "1\tfound\n")
	}
	b.gives("read_file", `{"path":"~/other/.env.d/.env/lib.py"}`, "1\t1\n")
	b.gives("search", `{"pattern":"found","path":"~"}`, home+"/"+dependency+":1:found\n")
	b.gives("glob", `{"pattern":"~/**/*.go"}`, home+"/"+dependency+"\n")
	b.gives("list_dir", `{"path":"~/go/pkg"}`, "mod/\n")
	b.fails("write_file", `{"path":"~/`+dependency+`","content":""}`, "outside this job's folders")
	b.fails("edit_file", `{"path":"lib","old":"found","new":""}`, "outside this job's folders")

	closed := []string{
		"/proc/self/environ", "/proc", "keys", "keys/config", "$TMPDIR/keys/config", "~/plain", "~/.ssh/out", "~/.SSH/config",
	}
	for _, name := range secrets {
		closed = append(closed, "~/"+name)
	}
	for _, path := range closed {
		for _, tool := range []string{"read_file", "search", "glob", "list_dir"} {
			b.fails(tool, `{"path":"`+path+`","pattern":"s"}`, "is closed to this tool")
		}
	}
}

func TestOnlyAJobWhoseShellCouldReadsOutside(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*bench)
		reads  bool
	}{
		"read-only":         {func(b *bench) { b.Where.Writable, b.Job.Permissions.Write = false, jobs.Deny }, true},
		"a conversation":    {func(b *bench) { b.Job.Workspace.Mode, b.Job.Permissions.Write = jobs.ModeCheckout, jobs.Ask }, true},
		"commands ask":      {func(b *bench) { b.Job.Permissions.Shell = jobs.Ask }, false},
		"writes ask":        {func(b *bench) { b.Job.Workspace.Mode, b.Job.Permissions.Write = jobs.ModeWorktree, jobs.Ask }, false},
		"no shell tool":     {func(b *bench) { b.Job.Tools = []string{"read_file"} }, false},
		"unconfined if let": {func(b *bench) { b.NoSandbox, b.Job.Permissions.Unconfined = true, jobs.Ask }, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{"../out": "x\n"})
			drivertest.Write(t, b.TempDir(), files{"check.log": "x\n"})
			c.change(b)
			b.gives("read_file", `{"path":"`+filepath.Join(b.TempDir(), "check.log")+`"}`, "1\tx\n")
			if c.reads {
				b.gives("read_file", `{"path":"../out"}`, "1\tx\n")
			} else {
				b.fails("read_file", `{"path":"../out"}`, "outside this job's folders")
			}
		})
	}
}

func TestScratchFilesNeedNoApproval(t *testing.T) {
	b := newConversation(t, nil)
	b.OnWrite = func(string) error { return os.ErrPermission }
	b.gives("write_file", `{"path":"$TMPDIR/try.py","content":"one"}`, "Wrote $TMPDIR/try.py.")
	b.gives("write_file", `{"path":"$TMPDIR/try.py","content":"two"}`, "Wrote $TMPDIR/try.py.")
	b.gives("search", `{"path":"$TMPDIR","pattern":"two"}`, realPath(b.TempDir())+"/try.py:1:two\n")
}
