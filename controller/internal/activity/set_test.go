package activity

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// computer ends each job at once. A command that begins with "fail" fails.
type computer struct {
	jobs.Host
	mu  sync.Mutex
	ran []string
}

func (*computer) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{Store: "store"}, nil }

func (c *computer) Follow(_ context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	c.mu.Lock()
	c.ran = append(c.ran, req.Spec.Prompt)
	c.mu.Unlock()
	result := jobs.Result{Status: jobs.Completed, Summary: req.Spec.Prompt}
	if strings.HasPrefix(req.Spec.Prompt, "fail") {
		result = jobs.Failure(errors.New("it failed"))
	}
	return yield([]jobs.Event{{Seq: 1, Usage: &jobs.Usage{Input: 10}}, {Seq: 2, Result: &result}})
}

type owner struct {
	Owner
	m manifest.Manifest
}

func (o owner) Manifest() manifest.Manifest { return o.m }
func (owner) AddPhase(string)               {}
func (owner) Note(string)                   {}

// history is a store and a computer, on which sets are opened one after another.
type history struct {
	*testing.T
	db *store.Store
}

func newHistory(t *testing.T) history {
	t.Helper()
	h := history{T: t}
	var err error
	h.db, err = store.Open(filepath.Join(t.TempDir(), "state.db"))
	h.must(err)
	t.Cleanup(func() { _ = h.db.Close() })
	return h
}

func (h history) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// pass is one start of an engine that makes the calls in order, until one pauses the run.
type pass struct {
	run, reuse string
	epoch      int
	budget     int64
	// version is the run's, and reuseVersion that of the run that it reuses.
	version, reuseVersion manifest.Replay
}

// play returns the commands that reached the computer.
func (h history) play(p pass, commands ...string) (ran string, stats store.Stats, end error) {
	h.Helper()
	stored, err := h.db.Jobs(p.run)
	h.must(err)
	reusable, err := h.db.Jobs(p.reuse)
	h.must(err)
	box, slots, ctx := &computer{}, &manager.Manager{}, h.Context()
	slots.SetLimit(1)
	m := manifest.Manifest{Run: p.run, Replay: p.version, TokenBudget: p.budget, Settings: config.Defaults("")}
	set := Open(Options{
		Owner: owner{m: m}, Lifetime: Lifetime{ctx, ctx, ctx}, Epoch: p.epoch, Store: h.db, Host: box, Manager: slots,
		Keys: &Keys{}, Changed: &Signal{}, Background: func(func(context.Context)) {},
		Stored: stored, Reusable: reusable, ReusableReplay: p.reuseVersion,
	})
	for i := 0; i < len(commands) && end == nil; i++ {
		var pending Pending
		call := Call{Path: fmt.Sprint(i), Spec: jobs.Spec{Prompt: commands[i]}, Asked: Asked{Prompt: commands[i]}}
		pending, end = set.Start(call)
		if end == nil {
			_, end = pending.Wait()
		}
	}
	_, err = set.Drain()
	h.must(err)
	var b store.Batch
	set.Close(&b)
	h.must(h.db.Try(&b))
	return strings.Join(box.ran, " "), set.Stats(nil), end
}

func (h history) expect(want string, p pass, commands ...string) {
	h.Helper()
	if ran, _, err := h.play(p, commands...); ran != want || err != nil {
		h.Errorf("%+v of %q ran %q, want %q (%v)", p, commands, ran, want, err)
	}
}

func TestAFailureStandsThroughARestartAndIsTriedAgainByAResume(t *testing.T) {
	h := newHistory(t)
	h.expect("a a fail", pass{run: "r"}, "a", "a", "fail")
	h.expect("b", pass{run: "r"}, "a", "a", "fail", "b")
	h.expect("new fail a", pass{run: "r", epoch: 1}, "new", "a", "a", "fail", "b", "a")
}

func TestARunReusesOneOfAnotherHashVersion(t *testing.T) {
	h := newHistory(t)
	h.expect("a fail", pass{run: "old", version: manifest.ReplaySpec}, "a", "fail")
	reusing := pass{run: "new", version: manifest.ReplayAsked, reuse: "old", reuseVersion: manifest.ReplaySpec}
	h.expect("fail", reusing, "a", "fail")
	// The result that was taken serves one call only, after a restart too.
	h.expect("a", reusing, "a", "fail", "a")
}

func TestASpentBudgetPausesAtTheSameCallUntilItIsRaised(t *testing.T) {
	h := newHistory(t)
	for epoch, want := range []string{"a b", ""} {
		ran, stats, err := h.play(pass{run: "r", epoch: epoch, budget: 15}, "a", "b", "c")
		if pause, ok := errors.AsType[*Pause](err); !ok || pause.Kind != "budget" || ran != want || stats.Spent != 20 {
			t.Errorf("it ran %q, spent %d, and ended with %v", ran, stats.Spent, err)
		}
	}
	h.expect("c", pass{run: "r", epoch: 2, budget: 30}, "a", "b", "c")
}

// silent is a computer whose jobs never end.
type silent struct{ computer }

func (*silent) Follow(ctx context.Context, _ jobs.Follow, _ func([]jobs.Event) error) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// Working is no child of Controller here, which draws out the moment in which only the parent has ended.
func TestAJobThatItsControllerLeavesHasNoOutcome(t *testing.T) {
	h := newHistory(t)
	controller, leave := context.WithCancelCause(t.Context())
	slots := &manager.Manager{}
	slots.SetLimit(1)
	set := Open(Options{
		Owner:    owner{m: manifest.Manifest{Run: "r", Settings: config.Defaults("")}},
		Lifetime: Lifetime{Controller: controller, Following: controller, Working: t.Context()},
		Store:    h.db, Host: &silent{}, Manager: slots, Keys: &Keys{}, Changed: &Signal{},
	})
	pending, err := set.Start(Call{Path: "0", Spec: jobs.Spec{Prompt: "a"}})
	h.must(err)
	errLeft := errors.New("the controller has left")
	leave(errLeft)
	if _, err := pending.Wait(); !errors.Is(err, errLeft) {
		t.Errorf("the wait gave %v", err)
	}
}
