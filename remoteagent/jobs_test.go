package remoteagent_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestShellJob(t *testing.T) {
	a := newComputer(t).start("a")
	o := a.run(a.shell("pwd; echo warning >/dev/stderr"))
	o.wantSummary(t, a.root+"\n")
	if o.text(jobs.EventStarted) != a.root || !strings.Contains(o.text(jobs.EventOutput), "warning\n") {
		t.Errorf("events: %+v", o.events)
	}
	o = a.run(a.shell("echo broken; exit 3")).want(t, jobs.Failed, jobs.CodeExit, "status 3: broken")
	if want := (jobs.Command{Text: "echo broken; exit 3", Exit: 3, Tail: "broken\n"}); o.Commands[0] != want || o.Summary != "broken\n" {
		t.Errorf("result: %+v", o.Result)
	}
	a.run(a.shell("kill -KILL $$")).want(t, jobs.Failed, jobs.CodeExit, "SIGKILL")

	spec := a.shell("true")
	spec.Model.Name = "no-such-shell"
	a.run(spec).want(t, jobs.Failed, jobs.CodeNotFound, "no-such-shell")
	spec = a.shell("true")
	spec.Workspace.Root = "~/missing"
	a.run(spec).want(t, jobs.Failed, jobs.CodeInvalid, a.home+"/missing does not exist")
	spec.ID = "../escape"
	wantCode(t, a.run(spec).err, jobs.CodeInvalid)
	if left, _ := os.ReadDir(a.home + "/tmp"); len(left) > 0 {
		t.Errorf("temp folders are left: %v", left)
	}
}

func TestJobRunsOnce(t *testing.T) {
	c := newComputer(t)
	a, b := c.start("a"), c.start("b")
	spec := c.shell(`echo ran >>"$S/count"; echo done`)
	for _, done := range []<-chan outcome{a.background(spec), b.background(spec), a.background(spec), b.background(spec)} {
		(<-done).wantSummary(t, "done\n")
	}
	if o := a.follow(jobs.Follow{Job: spec.ID, Store: a.hello.Store, After: 1}, nil); o.err != nil || o.events[0].Seq != 2 {
		t.Errorf("following from 1: %+v", o)
	}
	must(t, a.Release(c.ctx, spec.ID))
	must(t, a.Release(c.ctx, spec.ID))
	wantCode(t, a.run(spec).err, jobs.CodeLost)

	early := c.shell(spec.Prompt)
	must(t, a.Cancel(c.ctx, early.ID))
	b.run(early).want(t, jobs.Cancelled, jobs.CodeCancelled, "")

	must(t, os.RemoveAll(c.state+"/jobs"))
	wantCode(t, a.run(spec).err, jobs.CodeLost)
	if count := read(c.scratch + "/count"); count != "ran\n" {
		t.Errorf("the command left %q", count)
	}
}

// stubborn starts three children that are hard to end, and lists them.
const stubborn = `
sh -c 'trap "" TERM; echo $$ >>"$S/pids"; exec sleep 600' &
(perl -MPOSIX -e 'setsid; exec @ARGV' sh -c 'echo $$ >>"$S/pids"; exec sleep 600' &)
perl -MPOSIX -e 'setsid; exec @ARGV' sh -c 'trap "" TERM; echo $$ >>"$S/pids"; exec sleep 600' &
until [ "$(cat "$S/pids" 2>/dev/null | wc -l)" -ge 3 ]; do sleep 0.02; done
`

func TestSupervisorIsUsedAgain(t *testing.T) {
	a := newComputer(t).start("a")
	// Each job may write only its own temp folder, whoever supervises it.
	supervisor := func() int {
		got := a.run(a.shell(`touch "$TMPDIR/own" && ! touch here 2>/dev/null && echo $PPID`))
		pid, err := strconv.Atoi(strings.TrimSpace(got.Summary))
		must(t, err)
		return pid
	}
	var last int
	rig.Eventually(t, "two jobs to share a supervisor", func() bool {
		last = supervisor()
		return last == supervisor()
	})
	_ = syscall.Kill(last, syscall.SIGKILL)
	awaitEnd(t, last)
	if supervisor() == last {
		t.Error("a dead supervisor ran a job")
	}
}

func TestNoProcessOutlivesItsJob(t *testing.T) {
	rig.Need(t, "perl")
	t.Parallel()
	for name, end := range map[string]func(*agent, jobs.Spec, <-chan outcome){
		"exit": func(a *agent, _ jobs.Spec, done <-chan outcome) {
			write(a.t, a.scratch+"/go", "")
			(<-done).wantSummary(a.t, "")
		},
		"cancel": func(a *agent, spec jobs.Spec, done <-chan outcome) {
			must(a.t, a.Cancel(a.ctx, spec.ID))
			(<-done).want(a.t, jobs.Cancelled, jobs.CodeCancelled, "")
		},
		"agent stopped": func(a *agent, spec jobs.Spec, _ <-chan outcome) {
			a.kill(syscall.SIGTERM)
			a.start("a").run(spec).want(a.t, jobs.Lost, jobs.CodeLost, "was stopped")
		},
		"agent killed": func(a *agent, spec jobs.Spec, _ <-chan outcome) {
			a.kill(syscall.SIGKILL)
			awaitEnd(a.t, a.pids(4)...)
			path := a.state + "/jobs/" + spec.ID + ".log"
			write(a.t, path, read(path)+`{"seq":2,"kind":"output","text":"torn`+strings.Repeat("x", 999))
			a.start("a").run(spec).want(a.t, jobs.Lost, jobs.CodeLost, "died")
		},
		"supervisor terminated": func(a *agent, _ jobs.Spec, done <-chan outcome) {
			must(a.t, syscall.Kill(a.pids(4)[3], syscall.SIGTERM))
			(<-done).want(a.t, jobs.Lost, jobs.CodeLost, "from outside")
		},
		"supervisor killed": func(a *agent, _ jobs.Spec, done <-chan outcome) {
			must(a.t, syscall.Kill(a.pids(4)[3], syscall.SIGKILL))
			(<-done).want(a.t, jobs.Failed, jobs.CodeFailed, "supervisor")
		},
		"both killed": func(a *agent, spec jobs.Spec, _ <-chan outcome) {
			must(a.t, syscall.Kill(a.hello.PID, syscall.SIGSTOP))
			must(a.t, syscall.Kill(a.pids(4)[3], syscall.SIGKILL))
			a.kill(syscall.SIGKILL)
			a.start("b").run(spec).want(a.t, jobs.Lost, jobs.CodeLost, "died")
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newComputer(t).start("a")
			spec := a.shell(stubborn + `echo $PPID >>"$S/pids"; until [ -e "$S/go" ]; do sleep 0.05; done`)
			done := a.background(spec)
			pids := a.pids(4)
			end(a, spec, done)
			if slices.ContainsFunc(pids[:3], alive) {
				t.Errorf("one of %v is alive", pids[:3])
			}
			awaitEnd(t, pids[3]) // the supervisor waits a moment for another command
			if left, _ := os.ReadDir(a.home + "/tmp"); len(left) > 0 {
				t.Errorf("temp folders are left: %v", left)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	a := newComputer(t).start("a")
	spec := a.shell("sleep 600")
	spec.Timeout = 50 * time.Millisecond
	a.run(spec).want(t, jobs.Failed, jobs.CodeTimeout, "50ms")
}

func TestNewBuildReachesOldJobs(t *testing.T) {
	c := newComputer(t)
	old, next := c.start("old"), c.start("new")
	spec := c.shell(`echo $$ >"$S/pids"; exec sleep 600`)
	spec.Permissions.Shell = jobs.Ask
	asked := make(chan struct{})
	go old.follow(old.request(spec), func(e jobs.Event) {
		if e.Question != nil {
			close(asked)
		}
	})
	<-asked
	next.follow(next.request(spec), func(e jobs.Event) {
		if e.Question != nil {
			must(t, next.Answer(c.ctx, spec.ID, jobs.Answer{Question: e.Seq, Allowed: true}))
			c.pids(1)
			must(t, next.Cancel(c.ctx, spec.ID))
		}
	}).want(t, jobs.Cancelled, jobs.CodeCancelled, "")

	spec = c.shell(`echo $$ >>"$S/pids"; exec sleep 600`)
	old.background(spec)
	c.pids(2)
	next.follow(next.request(spec), func(e jobs.Event) {
		if e.Kind == jobs.EventStarted {
			old.kill(syscall.SIGKILL)
		}
	}).want(t, jobs.Lost, jobs.CodeLost, "died")
}

func TestAnotherHostsJobIsLeftAlone(t *testing.T) {
	a := newComputer(t).start("a")
	spec := a.shell("true")
	path, claim := a.state+"/jobs/"+spec.ID+".log", `{"host":"elsewhere","build":"a","pid":1,"birth":"x"}`+"\n"
	write(t, path, claim)
	wantCode(t, a.run(spec).err, jobs.CodeLost)
	must(t, a.Cancel(a.ctx, spec.ID))
	must(t, a.Release(a.ctx, spec.ID))
	if read(path) != claim {
		t.Errorf("the journal became %q", read(path))
	}
}

func TestFloodIsBounded(t *testing.T) {
	a := newComputer(t).start("a")
	o := a.run(a.shell("echo first; yes 'héllo wörld, a line of output' | head -n 2000000; echo last")).want(t, jobs.Completed, "", "")
	output := o.text(jobs.EventOutput)
	for name, text := range map[string]string{"summary": o.Summary, "output": output} {
		keepsEnds := strings.HasPrefix(text, "first\n") && strings.HasSuffix(text, "last\n")
		if !keepsEnds || !strings.Contains(text, "bytes left out") || strings.Contains(text, "\uFFFD") {
			t.Errorf("the %s is cut wrongly", name)
		}
	}
	if len(o.Summary) > jobs.MaxSummary || len(output) > 9<<20 || o.text(jobs.EventNotice) == "" {
		t.Errorf("summary of %d bytes, output of %d, notice %q", len(o.Summary), len(output), o.text(jobs.EventNotice))
	}
}

func TestEnvironment(t *testing.T) {
	a := newComputer(t).start("a")
	spec := a.shell(`echo "$A ${KEY-hidden} $GIT_OPTIONAL_LOCKS"; wc -c <"$NOTE" | tr -d ' '`)
	spec.Env = jobs.Env{
		Base: []string{"PATH=/usr/bin:/bin", "A=1", "KEY=sk-secret"}, Set: []string{"A=$A+2"}, Hide: []string{"KEY"},
		Files: []jobs.EnvFile{{Var: "NOTE", Text: "sk-secret"}},
	}
	a.run(spec).wantSummary(t, "1+2 hidden 0\n9\n")
	must(t, filepath.WalkDir(a.home, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(read(path), "sk-secret") {
			t.Errorf("%s holds the key", path)
		}
		return err
	}))
}

func TestWorktreeJobWithSetup(t *testing.T) {
	c := newComputer(t)
	write(t, c.root+"/.packetflow.toml", "[worktree]\nsetup = 'echo ready >built'\n")
	write(t, c.root+"/.gitignore", "built\n")
	c.git("init", "-q")
	c.git("add", ".")
	c.git("commit", "-qm", "start")
	spec := c.shell(fmt.Sprintf(`cp built result; git status --short; ! touch %q 2>/dev/null`, c.root+"/stray"))
	spec.Workspace.Mode = jobs.ModeWorktree
	o := c.start("a").run(spec)
	o.wantSummary(t, "?? result\n")
	if got := c.git("show", o.Change.Commit+":result"); got != "ready\n" {
		t.Errorf("the commit holds %q", got)
	}
}

func BenchmarkJobsAtOnce(b *testing.B) {
	a := newComputer(b).start("a")
	for b.Loop() {
		var all []<-chan outcome
		for range 256 {
			all = append(all, a.background(a.shell("sleep 2")))
		}
		for _, done := range all {
			(<-done).wantSummary(b, "")
		}
	}
}

func BenchmarkOneJob(b *testing.B) {
	a := newComputer(b).start("a")
	for b.Loop() {
		a.run(a.shell("true")).wantSummary(b, "")
	}
}
