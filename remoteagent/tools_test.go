package remoteagent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

// step is a model's call, and words that its result must have.
type step struct{ tool, arguments, want string }

func command(text, want string) step {
	quoted, _ := json.Marshal(text)
	return step{"shell", `{"command":` + string(quoted) + `}`, want}
}

func inBackground(text string) step {
	s := command(text, "started in the background")
	s.arguments = strings.Replace(s.arguments, "{", `{"background":true,`, 1)
	return s
}

// play runs a job whose model takes the steps, one to a reply. It then calls last,
// if that is set, and answers.
func (a *agent) play(mode jobs.Mode, last func(), steps ...step) outcome {
	a.t.Helper()
	spec := a.shell("go")
	spec.Driver, spec.Workspace.Mode = jobs.DriverModel, mode
	taken := 0
	return a.follow(a.request(spec), func(e jobs.Event) {
		if e.Message != nil && e.Message.Role == jobs.RoleTool && !strings.Contains(e.Message.Text, steps[taken-1].want) {
			a.t.Errorf("%v gave:\n%s", steps[taken-1], e.Message.Text)
		}
		if e.Question == nil {
			return
		}
		reply := jobs.Message{Role: jobs.RoleAssistant, Text: "done"}
		if taken < len(steps) {
			reply.Calls = []jobs.ToolCall{{ID: fmt.Sprint(taken), Name: steps[taken].tool, Arguments: steps[taken].arguments}}
			taken++
		} else if last != nil {
			last()
		}
		_ = a.Answer(a.ctx, spec.ID, jobs.Answer{Question: e.Seq, Message: &reply}) // last may have killed the agent
	})
}

func (c *computer) repository() {
	write(c.t, c.root+"/a", "a\n")
	c.git("init", "-q")
	c.git("add", "a")
	c.git("commit", "-qm", "first")
}

func TestAServerInTheBackground(t *testing.T) {
	a := newComputer(t).start("a")
	a.repository()
	python := rig.Need(t, "python3")
	scratch := "$TMPDIR/own"
	if runtime.GOOS == "linux" && a.run(a.shell("touch /tmp/own-$$")).Status == jobs.Completed {
		scratch = fmt.Sprint("/tmp/own-", a.hello.PID)
	}
	const server = `import os, select, socket, sys
tcp, unix = socket.create_server(("127.0.0.1", 0)), socket.create_server(sys.argv[1] + ".sock", family=socket.AF_UNIX)
open(sys.argv[1] + ".port", "w").write(str(tcp.getsockname()[1]))
print("listening", flush=True)
while sys.stdin not in (ready := select.select([tcp, unix, sys.stdin], [], [])[0]):
    ready[0].accept()[0].send(b"pong")
    print("served", flush=True)`
	const client = `import socket, sys
unix = socket.socket(socket.AF_UNIX)
unix.connect(sys.argv[1] + ".sock")
print(unix.recv(4), socket.create_connection(("127.0.0.1", open(sys.argv[1] + ".port").read())).recv(4))`
	o := a.play(jobs.ModeWorktree, nil,
		inBackground(fmt.Sprintf("%s -c '%s' %s", python, server, scratch)),
		step{"process_wait", `{"id":1,"until":"listening"}`, "still running"},
		command(fmt.Sprintf("%s -c '%s' %s", python, client, scratch), "b'pong' b'pong'"),
		step{"read_file", `{"path":"` + scratch + `.port"}`, "1\t"},
		step{"write_file", `{"path":"` + scratch + `.txt","content":"from a tool"}`, "Wrote"},
		command("cat "+scratch+".txt", "from a tool"),
		step{"list_dir", `{"path":"` + filepath.Dir(scratch) + `"}`, filepath.Base(scratch) + ".txt\n"},
		step{"process_stop", `{"id":1}`, "served\n[process 1 was stopped]"},
		inBackground(`touch ~/anywhere`),
		step{"process_wait", `{"id":2}`, "the sandbox keeps commands from writing"},
		inBackground(`trap 'echo last >words; exit' TERM; setsid sleep 600 & echo $$ $! >"$S/pids"; echo up; wait`),
		step{"process_wait", `{"id":3,"until":"up"}`, "still running"},
	).want(t, jobs.Completed, "", "")
	for _, pid := range a.pids(2) {
		if alive(pid) {
			t.Errorf("process %d outlived its job", pid)
		}
	}
	if !strings.Contains(o.Change.Preview, "+last") {
		t.Errorf("the commit came before the process had ended: %+v", o.Change)
	}
	if _, err := os.Lstat(scratch + ".txt"); err == nil {
		t.Error("the job wrote in the computer's own /tmp")
	}
}

func TestReadsAreRememberedAndProcessesEndedWhenTheAgentIsKilled(t *testing.T) {
	c := newComputer(t)
	a := c.start("a")
	write(t, c.root+"/notes.py", "a = 1\n")
	write(t, c.root+"/other.py", "b = 1\n")
	a.play(jobs.ModeCheckout, nil,
		step{"read_file", `{"path":"notes.py"}`, "a = 1"},
		step{"read_file", `{"path":"other.py"}`, "b = 1"},
		step{"read_file", `{"path":"~/.packetflow/agent/jobs/store.json"}`, "is closed"},
	).wantSummary(t, "done")

	a.play(jobs.ModeCheckout, func() {
		c.pids(2)
		a.kill(syscall.SIGKILL)
	}, inBackground(`sleep 600 & echo $$ $! >"$S/pids"; wait`))
	awaitEnd(t, c.pids(2)...)

	write(t, c.root+"/notes.py", "a = 1\nmine = 2\n")
	c.start("a").play(jobs.ModeCheckout, nil,
		step{"write_file", `{"path":"notes.py","content":"a = 3\n"}`, "changed since you read it"},
		step{"write_file", `{"path":"other.py","content":"b = 3\n"}`, "Wrote"},
	).wantSummary(t, "done")
	if got := read(c.root + "/notes.py"); got != "a = 1\nmine = 2\n" {
		t.Errorf("notes.py holds %q", got)
	}
}

func TestGitInTheSandbox(t *testing.T) {
	a := newComputer(t).start("a")
	a.repository()
	write(t, a.root+"/a", "stashed\n")
	a.git("stash", "-q")
	state := func() string {
		return a.git("stash", "list") + a.git("branch", "--list", "m*") + read(a.root+"/.git/config") + read(a.root+"/.git/index")
	}
	before := state()
	o := a.play(jobs.ModeWorktree, nil,
		command("set -e; echo n >new; git add new; git stash; test ! -e new; git stash pop; git mv a b", "[exit code 0]"),
		command("git stash list | grep -c .", "0\n"),
		command("set -e; echo x >new; git restore new; echo x >b; git checkout -- b; git commit -m mine; git branch mine", "[exit code 0]"),
		command(`cd "`+a.root+`"; git stash clear || git branch more || git config a.b c || git rm --cached a`, "cannot stage"),
		command(`touch "`+a.root+`/.git/hooks/pre-commit"`, "[exit code 1]"),
		command(`git config core.fsmonitor 'touch "$HOME/ran"'`, "[exit code 0]"),
		step{"search", `{"pattern":"^n$"}`, "new:1:n"},
	).want(t, jobs.Completed, "", "")
	if got := a.git("diff", "--name-status", o.Change.Base, o.Change.Commit); got != "R100\ta\tb\nA\tnew\n" {
		t.Errorf("the change is %q", got)
	}
	if _, err := os.Stat(a.home + "/ran"); err == nil || state() != before {
		t.Errorf("the job reached outside its own git folder:\n%s", state())
	}
	a.play(jobs.ModeRead, nil, command("git rm --cached a", "cannot stage")).wantSummary(t, "done")
}
