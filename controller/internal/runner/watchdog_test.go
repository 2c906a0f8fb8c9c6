package runner_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/internal/runner"
)

func TestSpinningIsStopped(t *testing.T) {
	t.Parallel()
	quick := runner.Runner{Command: standard.Command, SpinLimit: 200 * time.Millisecond}
	for name, body := range map[string]string{
		"loop":               "await agent('a'); for (;;) try { for (;;); } catch {}",
		"microtasks":         "for (;;) await null",
		"logging":            "for (;;) log('x')",
		"polling the budget": "agent('a'); while (budget.remaining() > 0);",
		"dropping branches":  "for (;;) await parallel([() => { throw 1 }])",
		"regular expression": "return /^(?=a)(a+)+$/.test('a'.repeat(64) + '!')",
		"toJSON":             "return { toJSON() { for (;;); } }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := quick.Run(t.Context(), script(body), &host{})
			if failed := wantFailure(t, err, runner.KindCPU, anyLine, "endless loop"); failed.Line > 2 {
				t.Fatalf("got line %d", failed.Line)
			}
		})
	}
	t.Run("meta", func(t *testing.T) {
		t.Parallel()
		_, _, err := quick.Meta(t.Context(), runner.Script{Path: "t.js", Text: "export const meta = { get name() { for (;;); } }"})
		_ = wantFailure(t, err, runner.KindCPU, anyLine, "endless loop")
	})
}

// The delays are the subject here: each is longer than the limit.
func TestWaitingIsNotSpinning(t *testing.T) {
	t.Parallel()
	const limit = 2 * time.Second
	for name, answer := range map[string]func(context.Context, runner.Call) (runner.Wait, error){
		"slow agent": func(_ context.Context, call runner.Call) (runner.Wait, error) {
			return func() (json.RawMessage, error) { time.Sleep(limit * 5 / 4); return call.Subject, nil }, nil
		},
		"stalled parent": func(_ context.Context, call runner.Call) (runner.Wait, error) {
			time.Sleep(limit * 5 / 4)
			return echo(call), nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runner.Runner{Command: standard.Command, SpinLimit: limit}
			if got, err := r.Run(t.Context(), script("return agent(1)"), &host{answer: answer}); err != nil || string(got) != "1" {
				t.Fatalf("got %s, %v", got, err)
			}
		})
	}
}

func TestMemory(t *testing.T) {
	t.Parallel()
	small := runner.Runner{Command: standard.Command, SpinLimit: time.Minute, MemoryLimit: 32 << 20}
	for name, body := range map[string]string{
		"in one turn":   "const all = []; for (;;) all.push('x'.repeat(1e5))",
		"between calls": "const all = []; for (;;) all.push(await agent(1), new ArrayBuffer(1e6))",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := small.Run(t.Context(), script(body), &host{})
			_ = wantFailure(t, err, runner.KindMemory, anyLine, "32 MiB")
		})
	}
	t.Run("garbage does not count", func(t *testing.T) {
		t.Parallel()
		if _, err := small.Run(t.Context(), script("for (let i = 0; i < 1000; i++) new ArrayBuffer(1e5)"), &host{}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestNestingBeyondTheEnginesStackIsAnError(t *testing.T) {
	t.Parallel()
	patient := runner.Runner{Command: standard.Command, SpinLimit: time.Minute}
	_, err := patient.Run(t.Context(), script("const a = []; a.push(a); a.flat(Infinity)"), &host{})
	_ = wantFailure(t, err, runner.KindException, 0, "too deeply")
}

func TestBrokenChildren(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"echo no such command >&2; exit 3": "(exit status 3): no such command",
		"kill -9 $$":                       "killed",
		"echo hello; read a; read b":       "unreadable message",
	} {
		_, err := runner.Runner{Command: []string{"/bin/sh", "-c", command}}.Run(t.Context(), script(""), &host{})
		_ = wantFailure(t, err, runner.KindCrashed, 0, want)
	}
}

// A parent's death closes its end of stdin, and nothing else.
func TestSpinningChildExitsWhenItsParentGoes(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, standard.Command[0], standard.Command[1:]...)
	child.Env = []string{}
	stdin, err := child.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(header + "log('spinning'); for (;;);")
	_, _ = stdin.Write([]byte(`{"op":"run","start":{"path":"t.js","memory":1000000000,"text":` + string(text) + "}}\n"))
	spinning := false
	for lines := bufio.NewScanner(stdout); !spinning && lines.Scan(); {
		spinning = strings.Contains(lines.Text(), "spinning")
	}
	stdin.Close()
	if err := child.Wait(); err != nil || !spinning {
		t.Fatalf("spinning: %v; exit: %v", spinning, err)
	}
}
