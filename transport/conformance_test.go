package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/transport/internal/remotefs"
)

func newLocal(t *testing.T) *Link {
	agent := build.Agent(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SHELL", "/bin/sh")
	l := Local("local", filepath.Join(t.TempDir(), "agent"), "test", []string{agent})
	must(t, l.Connect(limited(t), Login{}))
	t.Cleanup(func() {
		hello, err := l.Host().Hello(l.ctx)
		l.Close()
		must(t, err)
		must(t, syscall.Kill(hello.PID, syscall.SIGKILL))
	})
	return l
}

func TestLocalConforms(t *testing.T) { conform(t, newLocal(t)) }

func TestSSHConforms(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]sshd.Options{
		"OpenSSH":     {},
		"Dropbear":    {Dropbear: true},
		"no SFTP":     {NoSFTP: true},
		"one session": {Config: []string{"MaxSessions 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conform(t, newBox(t, opts).connect())
		})
	}
}

// conform holds a link to the contracts of jobs.Host and of Files.
func conform(t *testing.T, l *Link) {
	for name, check := range map[string]func(*testing.T, *Link, string){
		"hello": conformHello, "once": conformOnce, "replay": conformReplay, "cancel": conformCancel,
		"lost": conformLost, "many": conformMany, "inspect": conformInspect, "files": conformFiles,
		"bulk": conformBulk, "checks": conformChecks,
	} {
		t.Run(name, func(t *testing.T) { check(t, l, t.TempDir()) })
	}
}

func conformHello(t *testing.T, l *Link, _ string) {
	hello, err := l.Host().Hello(limited(t))
	must(t, err)
	if hello.Store == "" || hello.Build == "" || hello.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("hello = %+v", hello)
	}
}

func conformOnce(t *testing.T, l *Link, root string) {
	job := shellJob(t, l.Host(), root, gated)
	first, second := follow(t, l.Host(), job), follow(t, l.Host(), job)
	write(t, filepath.Join(root, "go"), "")
	wantResult(t, first(), jobs.Completed, "once")
	wantResult(t, second(), jobs.Completed, "once")
	wantResult(t, follow(t, l.Host(), job)(), jobs.Completed, "once")
	must(t, l.Host().Answer(limited(t), job.Job, jobs.Answer{Question: 99}))
	must(t, l.Host().Release(limited(t), job.Job))
	must(t, l.Host().Release(limited(t), job.Job))
}

func conformReplay(t *testing.T, l *Link, root string) {
	job := shellJob(t, l.Host(), root, "echo out; exit 3")
	wantResult(t, follow(t, l.Host(), job)(), jobs.Failed, "out")
	job.After, job.Spec = 1, nil
	wantResult(t, follow(t, l.Host(), job)(), jobs.Failed, "out")
}

func conformCancel(t *testing.T, l *Link, root string) {
	early := shellJob(t, l.Host(), root, "touch ran")
	must(t, l.Host().Cancel(limited(t), early.Job))
	wantResult(t, follow(t, l.Host(), early)(), jobs.Cancelled, "")
	if exists(filepath.Join(root, "ran"))() {
		t.Error("a job ran after it was cancelled")
	}
	job := shellJob(t, l.Host(), root, gated)
	result := follow(t, l.Host(), job)
	rig.Eventually(t, "the job to start", exists(filepath.Join(root, "started")))
	must(t, l.Host().Cancel(limited(t), job.Job))
	wantResult(t, result(), jobs.Cancelled, "")
}

func conformLost(t *testing.T, l *Link, root string) {
	job := shellJob(t, l.Host(), root, "echo ran")
	job.Store = "another"
	wantResult(t, follow(t, l.Host(), job)(), jobs.Lost, "")
}

func conformMany(t *testing.T, l *Link, root string) {
	var results []func() jobs.Result
	for i := range 16 { // more than sshd's ten sessions
		results = append(results, follow(t, l.Host(), shellJob(t, l.Host(), root, fmt.Sprint("echo ", i))))
	}
	for i, result := range results {
		wantResult(t, result(), jobs.Completed, fmt.Sprint(i))
	}
}

func conformBulk(t *testing.T, l *Link, root string) {
	text := strings.Repeat("line\r\n\x04é", 300_000) // more than any window on the way
	job := shellJob(t, l.Host(), root, `cp "$TEXT" copy`)
	job.Spec.Env.Files = []jobs.EnvFile{{Var: "TEXT", Text: text}}
	wantResult(t, follow(t, l.Host(), job)(), jobs.Completed, "")
	if file, err := l.Host().Read(limited(t), root+"/copy"); err != nil || string(file.Data) != text {
		t.Errorf("sent %d bytes and got back %d, %v", len(text), len(file.Data), err)
	}
}

func conformInspect(t *testing.T, l *Link, root string) {
	report, err := l.Host().Inspect(limited(t), jobs.Query{Root: root})
	must(t, err)
	if real, _ := filepath.EvalSymlinks(root); report.Root != root && report.Root != real || report.Repo != nil {
		t.Errorf("report = %+v", report)
	}
	_, err = l.Host().Inspect(limited(t), jobs.Query{Root: root + "/none"})
	wantError(t, err, jobs.CodeInvalid)
	_, err = l.Host().Read(limited(t), root+"/none")
	wantError(t, err, jobs.CodeNotFound)
}

func conformChecks(t *testing.T, l *Link, _ string) {
	checks := l.Checks(limited(t), Login{Env: []string{"HOME=" + t.TempDir(), "PATH=" + sshd.Path}})
	if last := checks[len(checks)-1]; last.Name != "agent" || last.Level != jobs.LevelOK {
		t.Errorf("checks = %+v", checks)
	}
}

func conformFiles(t *testing.T, l *Link, root string) {
	texts := map[string]string{"a b/é.toml": "text\r\n", "a b/empty": "", "long": strings.Repeat("0123456789", 20_000)}
	for name, text := range texts {
		write(t, filepath.Join(root, name), text)
	}
	write(t, filepath.Join(root, "huge"), "")
	must(t, os.Truncate(filepath.Join(root, "huge"), remotefs.MaxFile+1))
	files := l.Files(limited(t), root)

	for name, text := range texts {
		if data, err := fs.ReadFile(files, name); err != nil || string(data) != text {
			t.Errorf("%s: got %d bytes and %v, want %d", name, len(data), err, len(text))
		}
	}
	if names, err := fs.Glob(files, "a b/*"); err != nil || !slices.Equal(names, []string{"a b/empty", "a b/é.toml"}) {
		t.Errorf("listed %q, %v", names, err)
	}
	if info, err := fs.Stat(files, "a b"); err != nil || !info.IsDir() {
		t.Errorf("a folder is %v, %v", info, err)
	}
	for _, name := range []string{"none", "none/deeper", "long/below"} {
		if _, err := fs.ReadFile(files, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"huge", "a b", "../outside"} {
		_, err := fs.ReadFile(files, name)
		wantError(t, err, jobs.CodeUnreachable, name)
	}
	if _, err := fs.ReadDir(l.Files(limited(t), "~"), "."); err != nil {
		t.Errorf("the home folder: %v", err)
	}
}
