package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestDoctorSaysWhatToDo(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{SSH: sshd.Options{NoSFTP: true}, Proxy: true})
	w.Write(w.Box.Home+"/.bashrc", "exec dash\n")
	w.Write(w.Box.Home+"/.profile", "PATH=$HOME/bin:$PATH\n")
	writeShellScript(t, w.Box.Home+"/miniconda3/condabin/conda", "")
	writeShellScript(t, w.Box.Home+"/bin/busctl",
		`case "$*" in *KillUserProcesses) echo b true ;; *Exclude*) echo 'as 1 "admin"' ;; *) echo as 0 ;; esac`)
	w.Write(w.Box.Home+"/.packetflow/agent/agent-1.login2.example.org.log", "")
	w.Git(w.Root, "update-index", "--add", "--cacheinfo", "160000,"+w.Git(w.Root, "rev-parse", "HEAD")+",vendor/lib")
	w.Write(w.Root+"/.gitattributes", "*.bin filter=lfs\n")
	w.Write(w.Root+"/weights.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:"+
		"4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n")
	w.Git(w.Root, "add", "weights.bin")
	w.Write("greeting.txt", "only here\n")
	doctor := func() api.Diagnosis { return world.JSON[api.Diagnosis](w, "doctor", "--computer", world.Computer) }

	found := doctor()
	expectCheck(t, found, "host key", jobs.LevelOK, w.Box.Fingerprint)
	expectCheck(t, found, "reconnect", jobs.LevelOK, "needs nobody")
	expectCheck(t, found, "login shell", jobs.LevelWarn, "only in interactive sessions")
	expectCheck(t, found, "sftp", jobs.LevelOK, "not available")
	expectCheck(t, found, "PATH", jobs.LevelWarn, `env.PATH = "`+w.Box.Home+"/miniconda3/condabin")
	expectCheck(t, found, "shared home", jobs.LevelOK, "login2.example.org")
	expectCheck(t, found, "logout", jobs.LevelWarn, "KillExcludeUsers")
	expectCheck(t, found, "hand-off", jobs.LevelWarn, "would not outlive your logout")
	expectCheck(t, found, "worktrees", jobs.LevelWarn, "git submodule update")
	expectCheck(t, found, "worktrees", jobs.LevelWarn, "Git LFS")
	expectCheck(t, found, "root", jobs.LevelWarn, "--sync")
	expectCheck(t, found, "model", jobs.LevelWarn, "default_model")

	if err := os.RemoveAll(w.Root); err != nil {
		t.Fatal(err)
	}
	found = doctor()
	expectCheck(t, found, "root", jobs.LevelFail, "--root")
	expectCheck(t, found, "git", jobs.LevelOK, "git version")
	w.Link.Refuse()
	expect(t, w.Run("doctor", "--computer", world.Computer), 3, "login", "1 problem")
}

func TestDoctorReportsTheDeputyAndInstallsNone(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Config: handsOff})
	doctor := func() api.Diagnosis { return world.JSON[api.Diagnosis](w, "doctor", "--computer", world.Computer) }
	programs := func() []string {
		found, _ := filepath.Glob(w.Box.Home + "/.packetflow/agent/bin/packetflow-deputy-*")
		return found
	}
	found := doctor()
	expectCheck(t, found, "hand-off", jobs.LevelOK, "outlives your logout")
	expectCheck(t, found, "deputy", jobs.LevelOK, "none yet")
	if len(programs()) > 0 {
		t.Fatalf("doctor installed %q", programs())
	}

	workflow(w, "nothing", shell("true"))
	w.OK("workflows", "run", "--computer", world.Computer, "nothing")
	deputy := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer).Deputy
	expectCheck(t, doctor(), "deputy", jobs.LevelOK, deputy.Build)

	program := programs()[0]
	if err := os.Remove(program); err != nil {
		t.Fatal(err)
	}
	killAndWait(t, w, deputy.PID, syscall.SIGKILL)
	expectCheck(t, doctor(), "deputy", jobs.LevelFail, "program is gone")
	writeShellScript(t, program, "echo no room for state.db >&2; exit 1")
	expect(t, w.Run("doctor", "--computer", world.Computer), 1, "cannot be started", "no room")
}

func TestDoctorChecksNoticesAndSendsNone(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("doctor called the URL") }))
	defer receiver.Close()
	w := world.New(t, world.Options{})
	url, ran := receiver.URL+"/hush", filepath.Join(w.Home, "ran")
	doctor := func(command string, flags ...string) api.Diagnosis {
		w.Write(filepath.Join(w.State, "config.toml"), "[notify]\nurl = '"+url+"'\ncommand = "+command+"\n")
		args := append([]string{"doctor"}, flags...)
		if printed := w.OK(args...).Stdout; strings.Contains(printed, "hush") || strings.Contains(printed, receiver.URL) {
			t.Errorf("doctor printed the URL:\n%s", printed)
		}
		return world.JSON[api.Diagnosis](w, args...)
	}
	found := doctor("['touch', '" + ran + "']")
	expectCheck(t, found, "notify.url", jobs.LevelOK, "none was sent")
	expectCheck(t, found, "notify.command", jobs.LevelOK, "not run")
	if _, err := os.Stat(ran); err == nil {
		t.Error("doctor ran the command")
	}
	expectCheck(t, doctor("['curl "+url+"']"), "notify.command", jobs.LevelWarn, "each argument apart")
	found = doctor("['no-such-notifier', '"+url+"']", "--computer", world.Computer)
	expectCheck(t, found, "notify.command", jobs.LevelWarn, "no-such-notifier")
	expectCheck(t, found, "notify.url", jobs.LevelWarn, "gpu-box can reach")
}
