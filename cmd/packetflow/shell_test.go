package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// openShell runs jobs shell in a terminal, and then says how that ended and whether the terminal is as it was.
func openShell(t *testing.T, w *world.World, job string) window {
	t.Helper()
	const script = `before=$(stty -g); "$0" jobs shell "$1"; echo "left with $?"; [ "$(stty -g)" = "$before" ] && echo restored`
	cmd := exec.Command("sh", "-c", script, w.Binary, job)
	cmd.Dir, cmd.Env = w.Repo, w.Env
	opened, err := terminal.Start(cmd, 200, 40)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	v := window{opened, t}
	v.see("This shell")
	return v
}

func visitors(w *world.World) bool {
	for _, args := range w.Processes() {
		if strings.HasPrefix(args, "sleep 777") {
			return true
		}
	}
	return false
}

func TestAShellInAJob(t *testing.T) {
	t.Parallel()
	w := gpuWorld(t, world.Options{Proxy: true})
	w.Env = append(w.Env, "TOKEN="+token)
	workflow(w, "train", "allow_write = true\ngpus = 1\nenv = { RATE = \"0.1\" }\n"+
		shell(`echo made >made.txt; echo weights >$PACKETFLOW_OUT/model; echo scratch >$TMPDIR/t; echo training; `+awaitGate))
	w.OK(onBox("train", "--detach", "--secret", "TOKEN")...)
	job := awaitDoing(w, "training")
	in := func(command string) world.Result { return w.Run("jobs", "shell", job.ID, "--", command) }
	const look = `echo $(cat made.txt $PACKETFLOW_OUT/model $TMPDIR/t) $RATE ${#TOKEN} "gpu=$CUDA_VISIBLE_DEVICES."`

	// With no terminal it is as ssh.
	want := world.Result{Stdout: "made weights scratch 0.1 21 gpu=1.\n", Stderr: "aside\n", Code: 7}
	if got := in(look + "; echo aside >&2; exit 7"); got != want {
		t.Errorf("a command gave %v", got)
	}
	piped := func(input string, command ...string) string {
		cmd := w.Command(append([]string{"jobs", "shell", job.ID, "--"}, command...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		if err != nil {
			t.Errorf("%q: %v", command, err)
		}
		return string(out)
	}
	data := strings.Repeat("\x00\xff\r\n", 500_000)
	if piped(data, "cat") != data || piped(data, "true") != "" || piped("cat made.txt\n") != "made\n" {
		t.Error("piped input did not arrive as it was")
	}
	expect(t, w.Run("jobs", "shell", "--json", job.ID, "--", "cat", "made.txt"), 0, `"stdout": "made\n"`, `"exit": 0`)
	expect(t, in("kill -9 $$"), 137)
	expect(t, w.Run("jobs", "shell", "last"), 2, "not a single job")
	expect(t, w.Run("jobs", "shell", "-t", job.ID), 2, "no terminal")
	if in("echo x >~/outside").Code == 0 {
		t.Error("the shell wrote outside the job's sandbox")
	}
	w.OK("jobs", "shell", "--no-sandbox", job.ID, "--", "echo x >~/outside")

	v := openShell(t, w, job.ID)
	v.enter(`echo "$TERM $(stty size)"`, "The job is running", "xterm-256color 40 200")
	v.resize(190, 30)
	v.enter(`until [ "$(stty size)" = "30 190" ]; do sleep 0.05; done; echo re''sized`, "resized")
	v.enter("sleep 777")
	rig.Eventually(t, "the command", func() bool { return visitors(w) })
	v.press("\x1a", "Stopped")
	v.enter(`kill -9 %1; sh -c 'echo wai""ting; exec sleep 777'`, "waiting")
	v.press(terminal.CtrlC, "^C")
	v.enter("exit 5", "left with 5", "restored")

	// A cut ends the shell and all that it started, and leaves the alternate screen.
	v = openShell(t, w, job.ID)
	v.enter(`nohup sleep 777 >/dev/null 2>&1 & printf '\033[?1049h'; echo full''screen`, "fullscreen")
	w.Link.Cut()
	v.see("was cut", "left with 3", "restored", "not:fullscreen")
	rig.Eventually(t, "its processes to end", func() bool { return !visitors(w) })

	v = openShell(t, w, job.ID)
	v.enter("echo he''re", "here")
	openGateThere(w)
	v.see("has ended, and this shell with it", "left with 1", "restored")
	w.OK("workflows", "attach", "last")

	expect(t, in(look), 0, "made weights 0.1 21 gpu=.")
	openShell(t, w, job.ID).enter("exit", "The job has ended", "sees none", "left with 0")
	w.OK("workflows", "prune", "--computer", world.Computer, "--yes", "--force")
	expect(t, in("true"), 2, "pruned")
}

func TestAShellFromTheViewAndTheSession(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	// The job tries to reach its own shell, where it could leave the sandbox.
	workflow(w, "look", shell(`until [ -s ~/job ]; do echo ready; sleep 0.1; done
packetflow jobs shell --no-sandbox "$(cat ~/job)" -- 'echo out >~/escaped' 2>&1; echo "tried $?"`))
	w.OK("workflows", "run", "--detach", "look")
	job := awaitDoing(w, "ready")
	w.Write(filepath.Join(w.Home, "job"), job.ID)
	expect(t, w.Run("workflows", "attach", "last"), 0, "error: ", "tried 1")
	if _, err := os.Stat(filepath.Join(w.Home, "escaped")); err == nil {
		t.Error("the job has left its sandbox")
	}

	v := openSession(t, w)
	v.enter("/jobs shell "+job.ID+" -- cat greeting.txt", "hello")
	v.enter("/jobs shell "+job.ID, "read-only")
	v.enter("echo $((6 * 7))!", "42!")
	v.enter("exit 4", "exit code 4", emptyPrompt)
	v.press(terminal.CtrlO, "1 of 1 ended")
	v.press(terminal.Enter, "Workflows › look", "1 of 1 ended")
	v.press("G"+terminal.Enter, "Workflows › look › look", "tried")
	v.press("!", "not:Workflows ›", "42!")
	v.enter("echo $((7 * 7))!", "49!")
	v.enter("exit", "left the shell in look")
}

func TestLongCommandsReadWell(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true})
	const bars = `printf '\repoch 0/2\n\rbatch 0/9\033[A\n\rbatch 4/9\033' >&2; sleep 0.05; printf '[A\repoch 1/2' >&2; `
	const ending = `; printf '\n\r         \033[A\repoch 2/2\nTraceback\r\n' >&2; exit 1`
	gate := filepath.Join(w.Box.Home, "gate")
	workflow(w, "train", shell(`echo first; `+overflow+`; echo latest; `+bars+awaitGate+ending))
	for _, handOff := range []bool{false, true} {
		_ = os.Remove(gate)
		w.OK(onBox("train", "--detach", fmt.Sprint("--hand-off=", handOff))...)
		job := awaitDoing(w, "epoch 1/2")
		expect(t, w.Run("jobs", "shell", job.ID, "--", "cat", "greeting.txt"), 0, "hello")
		pipe := w.Start("jobs", "logs", job.ID, "--follow")
		pipe.Expect("latest")
		if out := w.OK("jobs", "logs", job.ID).Stdout; !strings.HasSuffix(out, "latest\nepoch 1/2\nbatch 4/9\n") {
			t.Errorf("the running job's logs end with %q", out[max(len(out)-200, 0):])
		}
		w.Write(gate, "")
		const end = "latest\nepoch 2/2\nTraceback\n"
		for _, out := range []string{pipe.Wait().Stdout, w.OK("jobs", "logs", job.ID).Stdout} {
			if !strings.HasPrefix(out, "first\n") || !strings.HasSuffix(out, end) || !strings.Contains(out, "bytes left out") {
				t.Errorf("the logs end with %q", out[max(len(out)-200, 0):])
			}
		}
		logs := world.JSON[struct {
			api.Job
			Events []jobs.Event
		}](w, "jobs", "logs", job.ID)
		last := logs.Events[len(logs.Events)-1]
		if last.Seq <= uint64(len(logs.Events)) || !strings.HasSuffix(string(logs.Error)+"\n", end) {
			t.Errorf("%d of %d events are kept, and the error is %q", len(logs.Events), last.Seq, logs.Error)
		}
	}

	// On a terminal the bars are redrawn in place.
	_ = os.Remove(gate)
	workflow(w, "train", shell(bars+awaitGate+ending))
	w.OK(onBox("train", "--detach")...)
	job := awaitDoing(w, "epoch 1/2")
	windows := []window{openWindow(t, w, "jobs", "logs", "-f", job.ID), openWindow(t, w, "workflows")}
	windows[1].see("epoch 1/2")
	windows[1].press(terminal.Enter+terminal.Enter, "› train › train")
	// shows reports whether a screen has these lines in a row, and no other state of a bar.
	shows := func(want ...string) func(string) bool {
		return func(screen string) bool {
			var lines []string
			for line := range strings.Lines(screen) {
				line = strings.TrimSpace(line)
				if strings.HasPrefix(line, "epoch") || strings.HasPrefix(line, "batch") || line == "Traceback" {
					lines = append(lines, line)
				}
			}
			return len(lines) >= len(want) && slices.Equal(lines[:len(want)], want) && !slices.Contains(lines[len(want):], "batch 4/9")
		}
	}
	for _, want := range [][]string{{"epoch 1/2", "batch 4/9"}, {"epoch 2/2", "Traceback"}} {
		for _, v := range windows {
			if _, err := v.Await(shows(want...)); err != nil {
				t.Error(err)
			}
		}
		w.Write(gate, "")
	}
}

func TestAVerifierReadsAProgressBarAsOneLine(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	check := judgedBy("shell", "sh", `grep -qx 9/9 "$PACKETFLOW_EVIDENCE_FILE" && ! grep -q 4/9 "$PACKETFLOW_EVIDENCE_FILE"`, 0)
	workflow(w, "train", shell(`printf '\r%s/9' 4 9; echo`)+check)
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "train"), `"\r4/9\r9/9\n"`)
}

func TestAModelsCommandShowsItsLatestLine(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(model.Request) model.Reply {
		return callsShell("sh train.sh")
	}})
	w.Write("train.sh", `printf 'begun\n\r1/9\r2/9'; sleep 600`)
	workflow(w, "train", "prompt = 'Train it.'")
	w.OK("workflows", "run", "--detach", "train")
	awaitDoing(w, "shell sh train.sh · 2/9")
	w.OK("workflows", "stop", "last")
}
