package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/runner"
)

func TestCallsArriveInOrderWithTheirPlace(t *testing.T) {
	t.Parallel()
	h := &host{}
	wantResult(t, h, `phase("One")
await agent("a", { label: "x" })
await parallel([
  () => { phase("Two"); return agent("b") },
  () => pipeline(["c"], (c) => agent(c)),
])
return workflow({ scriptPath: "w.js" }, [1])`, "[1]")
	want := []runner.Call{
		{Index: 0, Path: "agent#1", Phase: "One", Line: 3, Subject: []byte(`"a"`), Options: []byte(`{"label":"x"}`)},
		{Index: 1, Path: "parallel#1[0]/agent#1", Phase: "Two", Line: 5, Subject: []byte(`"b"`)},
		{Index: 2, Path: "parallel#1[1]/pipeline#1[0]/agent#1", Phase: "One", Line: 6, Subject: []byte(`"c"`)},
		{Index: 3, Path: "workflow#1", Phase: "One", Line: 8, Subject: []byte(`{"scriptPath":"w.js"}`), Options: []byte("[1]")},
	}
	if !reflect.DeepEqual(h.calls, want) || !slices.Equal(h.phases, []string{"One", "Two"}) {
		t.Fatalf("got %+v in phases %q", h.calls, h.phases)
	}
}

// One item is held in its first stage until the other has reached its last,
// which also shows that stages have no barrier.
func TestPathsAndPhasesDoNotDependOnWhoFinishesFirst(t *testing.T) {
	t.Parallel()
	for _, order := range [][2]string{{"a", "b"}, {"b", "a"}} {
		release := make(chan struct{})
		h := &host{answer: func(_ context.Context, call runner.Call) (runner.Wait, error) {
			switch string(call.Subject) {
			case `"` + order[0] + `3"`:
				close(release)
			case `"` + order[1] + `1"`:
				return func() (json.RawMessage, error) { <-release; return nil, nil }, nil
			}
			return echo(call), nil
		}}
		wantResult(t, h, `return pipeline(["a", "b"],
  (item) => { phase(item); return agent(item + 1).then(() => agent(item + 2)) },
  async (_, item) => (await parallel([() => agent(item + 3)]))[0])`, `["a3","b3"]`)
		var got []string
		for _, call := range h.calls {
			got = append(got, fmt.Sprintf("%s %s %s", call.Subject, call.Phase, call.Path))
		}
		slices.Sort(got)
		want := []string{
			`"a1" a pipeline#1[0]/agent#1`, `"a2" a pipeline#1[0]/agent#2`, `"a3" a pipeline#1[0]/parallel#1[0]/agent#1`,
			`"b1" b pipeline#1[1]/agent#1`, `"b2" b pipeline#1[1]/agent#2`, `"b3" b pipeline#1[1]/parallel#1[0]/agent#1`,
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %s first, got %q", order[0], got)
		}
	}
}

func TestFailedBranchesBecomeNullAndAreReported(t *testing.T) {
	t.Parallel()
	h := &host{}
	wantResult(t, h, `return [
  await parallel([() => agent("a"), () => { throw "oops" }]),
  await pipeline(["fail", "b"], (item) => agent(item), (previous) => agent(previous + "!")),
]`, `[["a",null],[null,"b!"]]`)
	want := []string{"parallel#1[1] t.js:3: oops", "pipeline#1[0] t.js:4: the model is down"}
	if !slices.Equal(h.dropped, want) || len(h.calls) != 4 {
		t.Fatalf("got %q after %d calls", h.dropped, len(h.calls))
	}
}

func TestBudgetIsLive(t *testing.T) {
	t.Parallel()
	wantResult(t, &host{total: new(int64(25))}, `const seen = []
while (budget.remaining() > 0) { await agent("a"); seen.push(budget.spent()) }
return [seen, budget.total, budget.remaining()]`, "[[10,20,30],25,0]")
}

func TestHostErrorsAreThrown(t *testing.T) {
	t.Parallel()
	h := &host{answer: func(_ context.Context, call runner.Call) (runner.Wait, error) {
		if call.Index == 0 {
			return nil, errors.New("100% wrong")
		}
		return func() (json.RawMessage, error) { return []byte("{"), nil }, nil
	}}
	wantResult(t, h, "return Promise.all([1, 2].map((n) => agent(n).catch((e) => e.message)))",
		`["100% wrong","the call's result is not valid JSON, or is nested too deeply"]`)
}

func TestFatalErrorsCannotBeCaught(t *testing.T) {
	t.Parallel()
	quota := errors.New("the quota is spent")
	fatal := fmt.Errorf("pause: %w", runner.Fatal(quota))
	for name, answer := range map[string]func(context.Context, runner.Call) (runner.Wait, error){
		"on registering": func(context.Context, runner.Call) (runner.Wait, error) { return nil, fatal },
		"on waiting": func(context.Context, runner.Call) (runner.Wait, error) {
			return func() (json.RawMessage, error) { return nil, fatal }, nil
		},
	} {
		h := &host{answer: answer}
		_, err := standard.Run(t.Context(), script("try { await parallel([() => agent('a')]) } finally { log('went on') }"), h)
		if !errors.Is(err, quota) || len(h.logs)+len(h.dropped) > 0 {
			t.Errorf("%s: got %v, logs %q, dropped %q", name, err, h.logs, h.dropped)
		}
	}
}

func TestCallsInFlightOutliveAFailedScript(t *testing.T) {
	t.Parallel()
	release, ended := make(chan struct{}), make(chan error)
	h := &host{answer: func(ctx context.Context, _ runner.Call) (runner.Wait, error) {
		return func() (json.RawMessage, error) { <-release; ended <- ctx.Err(); return nil, nil }, nil
	}}
	_, err := standard.Run(t.Context(), script("agent('slow'); throw new Error('early')"), h)
	_ = wantFailure(t, err, runner.KindException, 2, "early")
	close(release)
	if err := <-ended; err != nil {
		t.Fatalf("the call's context ended: %v", err)
	}
}

func TestCancellingIsNotABranchFailure(t *testing.T) {
	t.Parallel()
	stopped := errors.New("stopped by the user")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	h := &host{answer: func(context.Context, runner.Call) (runner.Wait, error) {
		return func() (json.RawMessage, error) { cancel(stopped); return nil, ctx.Err() }, nil
	}}
	if _, err := standard.Run(ctx, script("await parallel([() => agent('a')])"), h); !errors.Is(err, stopped) || len(h.dropped) > 0 {
		t.Fatalf("got %v, dropped %q", err, h.dropped)
	}
}

// Each figure includes starting the process.
func BenchmarkRun(b *testing.B) {
	for _, c := range []struct{ name, body string }{
		{"empty", ""},
		{"1000 calls in turn", "for (let i = 0; i < 1000; i++) await agent('job ' + i, { label: 'l' })"},
		{"1000 calls at once", "await parallel(Array.from({ length: 1000 }, (_, i) => () => agent('job ' + i, { label: 'l' })))"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := standard.Run(b.Context(), script(c.body), &host{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAScriptMayHaveItsOwnDeliver(t *testing.T) {
	for _, body := range []string{
		`const deliver = () => 1; return deliver()`,
		`let deliver; deliver = () => 1; return deliver()`,
		`return deliver(); function deliver() { return 1 }`,
		`var deliver = deliver ?? (() => 1); return deliver()`,
		`class deliver { n = 1 }; return new deliver().n`,
		`const { deliver, verify } = { deliver: 0, verify: 1 }; return deliver + verify`,
		`globalThis.deliver = () => 1; return deliver()`,
		`Object.defineProperty(globalThis, "deliver", { get: () => 1 }); return deliver`,
	} {
		wantResult(t, &host{}, body, "1")
	}
}

func TestHandlesTravelAsTheirIDs(t *testing.T) {
	h := &host{}
	wantResult(t, h, `const all = Array(200).fill({ id: "a", change: { patch: "x".repeat(65536) } });
		await agent("p", { from: all, label: "l" }); return deliver(all[0])`, `{"id":"a"}`)
	if want := `{"from":[` + strings.Repeat(`{"id":"a"},`, 199) + `{"id":"a"}],"label":"l"}`; string(h.calls[0].Options) != want {
		t.Errorf("the options are %.200s", h.calls[0].Options)
	}
}
