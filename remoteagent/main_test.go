package remoteagent_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/build"
)

func (c *computer) exec(argv ...string) (string, error) {
	cmd := exec.CommandContext(c.ctx, argv[0], argv[1:]...)
	cmd.Env = c.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func names(dir string) (list []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

func TestBridgeAndDeletedState(t *testing.T) {
	a := newComputer(t).start("a")
	out, err := a.exec(build.Agent(t), "bridge", "--state-dir", "~/.packetflow/agent", "--build", "a", "--marker", "M")
	if out != "M\n" || err != nil {
		t.Errorf("the bridge gave %q, %v", out, err)
	}
	a.background(a.shell(`echo $$ >"$S/pids"; exec sleep 600`))
	pids := a.pids(1)
	must(t, os.RemoveAll(a.state))
	awaitEnd(t, append(pids, a.hello.PID)...)
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	c := newComputer(t)
	write(t, c.state+"/jobs/store.json", `{"format":2}`)
	out, err := c.exec(build.Agent(t), "bridge", "--state-dir", c.state, "--build", "a", "--marker", "M")
	if err == nil || !strings.Contains(out, "upgrade packetflow") || !slices.Equal(names(c.state), []string{"jobs"}) {
		t.Errorf("got %q, %v, and left %q", out, err, names(c.state))
	}
}

func TestInstall(t *testing.T) {
	c := newComputer(t)
	bin := c.state + "/bin/"
	for age, name := range []string{
		".upload-fresh", "packetflow-agent-1", "packetflow-agent-2", "packetflow-agent-3", "packetflow-agent-4", ".upload-stale", "other",
	} {
		write(t, bin+name, "")
		must(t, os.Chtimes(bin+name, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	install := func(hash string) (string, error) {
		_, err := c.exec("cp", build.Agent(t), bin+".upload-new")
		must(t, err)
		return c.exec(bin+".upload-new", "install", "--sha256", hash, "--to", bin+"packetflow-agent-new")
	}
	if out, err := install("00"); err == nil || !strings.Contains(out, "damaged") || len(names(bin)) != 7 {
		t.Errorf("a wrong hash gave %q, %v, and left %q", out, err, names(bin))
	}
	_, err := install(fmt.Sprintf("%x", sha256.Sum256([]byte(read(build.Agent(t))))))
	must(t, err)
	want := []string{".upload-fresh", "other", "packetflow-agent-1", "packetflow-agent-2", "packetflow-agent-3", "packetflow-agent-new"}
	if !slices.Equal(names(bin), want) {
		t.Errorf("left %q", names(bin))
	}
}

func TestInspectAndRead(t *testing.T) {
	a := newComputer(t).start("a")
	a.git("init", "-q")
	report, err := a.Inspect(a.ctx, jobs.Query{Root: "my project", Health: true, Models: []jobs.ModelCheck{
		{Driver: jobs.DriverShell}, {Driver: jobs.DriverShell, Model: jobs.Model{Name: "no-such-shell"}},
	}})
	must(t, err)
	if report.Root != a.root || report.Repo == nil || report.Models[0] != nil || report.Models[1] == nil || len(report.Health) < 7 {
		t.Errorf("report: %+v", report)
	}
	_, err = a.Inspect(a.ctx, jobs.Query{Root: "~/missing"})
	wantCode(t, err, jobs.CodeInvalid)

	write(t, a.scratch+"/small", "text")
	write(t, a.scratch+"/large", strings.Repeat("x", 4<<20+1))
	must(t, syscall.Mkfifo(a.scratch+"/pipe", 0o600))
	if file, err := a.Read(a.ctx, "~/scratch/small"); string(file.Data) != "text" {
		t.Errorf("read %+v, %v", file, err)
	}
	if dir, err := a.Read(a.ctx, a.scratch); !dir.Dir || !slices.Equal(dir.Names, []string{"large", "pipe", "small"}) {
		t.Errorf("listed %+v, %v", dir, err)
	}
	for name, code := range map[string]jobs.Code{
		"large": jobs.CodeInvalid, "pipe": jobs.CodeInvalid, "none": jobs.CodeNotFound, "small/x": jobs.CodeNotFound,
	} {
		_, err := a.Read(a.ctx, a.scratch+"/"+name)
		wantCode(t, err, code)
	}
}
