package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/controller/internal/runner"
)

// TestMain lets the test binary be the child, as the product's binary is.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "child" {
		if env := os.Environ(); len(env) > 0 {
			fmt.Fprintln(os.Stderr, "the environment is not empty")
			os.Exit(1)
		}
		if err := runner.Main(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// standard allows for a loaded machine; the watchdog's tests set their own limit.
var standard = runner.Runner{Command: []string{os.Args[0], "child"}, SpinLimit: 5 * time.Minute}

// header is line 1 of most scripts here, so their bodies begin on line 2.
const header = "export const meta = { name: 'n', description: 'd' }\n"

func script(body string) runner.Script { return runner.Script{Path: "t.js", Text: header + body} }

// host records what a script does. Unless answer is set, a call returns its
// first argument, or fails if that is "fail". Each call costs 10 tokens.
type host struct {
	answer func(context.Context, runner.Call) (runner.Wait, error)
	total  *int64

	calls                 []runner.Call
	phases, logs, dropped []string
}

func (h *host) Agent(ctx context.Context, call runner.Call) (runner.Wait, error) {
	h.calls = append(h.calls, call)
	if h.answer != nil {
		return h.answer(ctx, call)
	}
	return echo(call), nil
}

func echo(call runner.Call) runner.Wait {
	return func() (json.RawMessage, error) {
		if string(call.Subject) == `"fail"` {
			return nil, errors.New("the model is down")
		}
		return call.Subject, nil
	}
}

func (h *host) Workflow(_ context.Context, call runner.Call) (runner.Wait, error) {
	h.calls = append(h.calls, call)
	return func() (json.RawMessage, error) { return call.Options, nil }, nil
}

func (h *host) Verify(ctx context.Context, call runner.Call) (runner.Wait, error) {
	return h.Agent(ctx, call)
}

func (h *host) Deliver(ctx context.Context, call runner.Call) (runner.Wait, error) {
	return h.Agent(ctx, call)
}

func (h *host) ExpectCalls(int, int) error { return nil }
func (h *host) MarkFailed(reason string)   { h.logs = append(h.logs, "failed: "+reason) }
func (h *host) Phase(title string)         { h.phases = append(h.phases, title) }
func (h *host) Log(message string)         { h.logs = append(h.logs, message) }
func (h *host) Budget() (*int64, int64)    { return h.total, int64(10 * len(h.calls)) }
func (h *host) Dropped(path string, err error) {
	h.dropped = append(h.dropped, path+" "+err.Error())
}

func wantResult(t *testing.T, h *host, body, want string) {
	t.Helper()
	got, err := standard.Run(t.Context(), script(body), h)
	if err != nil || string(got) != want {
		t.Fatalf("got %s, %v\nwant %s", got, err, want)
	}
}

// anyLine is for failures that have a line only if the child answers in time.
const anyLine = -1

func wantFailure(t *testing.T, err error, kind runner.Kind, line int, text string) *runner.Error {
	t.Helper()
	var failed *runner.Error
	if !errors.As(err, &failed) {
		t.Fatalf("got %v, want a failure of kind %s", err, kind)
	}
	if failed.Kind != kind || failed.Path != "t.js" || (line != anyLine && failed.Line != line) || !strings.Contains(failed.Message, text) {
		t.Fatalf("got %s %q\nwant %s at line %d with %q", failed.Kind, failed, kind, line, text)
	}
	return failed
}
