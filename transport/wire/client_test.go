package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// echo answers each call with an error that spells out what it was asked.
type echo struct{ agent }

func said(name string, args ...any) error { return jobs.Errorf(jobs.CodeQuota, "%s %v", name, args) }

func (echo) Answer(_ context.Context, job string, a jobs.Answer) error {
	return said("answer", job, a.Question)
}
func (echo) Cancel(_ context.Context, job string) error  { return said("cancel", job) }
func (echo) Release(_ context.Context, job string) error { return said("release", job) }
func (echo) MarkFetched(_ context.Context, run, commit string) error {
	return said("mark", run, commit)
}
func (echo) Inspect(_ context.Context, q jobs.Query) (jobs.Report, error) {
	return jobs.Report{Root: q.Root}, nil
}
func (echo) Read(_ context.Context, path string) (jobs.File, error) {
	return jobs.File{Data: []byte(path + "\xff")}, nil
}
func (echo) CommitShared(_ context.Context, root, run string) (*jobs.Change, error) {
	return &jobs.Change{Worktree: root, Branch: run}, nil
}
func (echo) Snapshot(_ context.Context, dir string) (jobs.Snapshot, error) {
	return jobs.Snapshot{Name: dir}, nil
}
func (echo) Holds(_ context.Context, p jobs.Probe) ([]string, error) { return p.Lines[0], nil }
func (echo) Prune(_ context.Context, p jobs.Prune) ([]jobs.Leftover, error) {
	return []jobs.Leftover{{Run: p.Keep[0], Removed: p.Remove}}, nil
}

func both[T any](value T, err error) []any { return []any{value, err} }

func TestCallsArriveWholeThroughCuts(t *testing.T) {
	ctx := t.Context()
	calls := func(h jobs.Host) []any {
		return []any{
			both(h.Hello(ctx)), h.Answer(ctx, "j1", jobs.Answer{Question: 3}), h.Cancel(ctx, "j2"), h.Release(ctx, "j3"),
			both(h.Inspect(ctx, jobs.Query{Root: "é"})), both(h.Read(ctx, "a")), both(h.CommitShared(ctx, "root", "run")),
			both(h.Snapshot(ctx, "dir")), both(h.Holds(ctx, jobs.Probe{Lines: [][]string{{"id"}}})),
			h.MarkFetched(ctx, "run", "id"), both(h.Prune(ctx, jobs.Prune{Keep: []string{"run"}, Remove: true})),
		}
	}
	want := calls(echo{})
	for budget := int64(0); budget < 1500; budget += 23 {
		l := connect(t, echo{}, budget)
		if got := calls(l); !reflect.DeepEqual(got, want) || l.dials != 2 {
			t.Fatalf("cut after %d bytes, %d connections:\n got: %v\nwant: %v", budget, l.dials, got, want)
		}
	}
}

// journal has the events 1 to 200, or sends them out of order.
type journal struct {
	agent
	step uint64
}

func (j journal) Follow(_ context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	if (req.Spec != nil) != (req.After == 0) {
		return fmt.Errorf("spec is %v after %d", req.Spec, req.After)
	}
	for seq := req.After + 1; seq <= 200; seq += j.step {
		if err := yield([]jobs.Event{{Seq: seq}}); err != nil {
			return err
		}
	}
	return nil
}

func TestFollowGoesOnFromTheLastEvent(t *testing.T) {
	l := connect(t, journal{step: 1}, 10, 3000, 700, 5000)
	var last uint64
	must(t, l.Follow(t.Context(), jobs.Follow{Job: "j1", Spec: &jobs.Spec{}}, func(events []jobs.Event) error {
		last++
		if events[0].Seq != last {
			return fmt.Errorf("event %d came in place %d", events[0].Seq, last)
		}
		return nil
	}))
	if last != 200 || l.dials != 5 {
		t.Errorf("%d events over %d connections", last, l.dials)
	}
}

func TestFollowRefusesAGap(t *testing.T) {
	err := connect(t, journal{step: 2}).Follow(t.Context(), jobs.Follow{Spec: &jobs.Spec{}}, func([]jobs.Event) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "event 3 after 1") {
		t.Errorf("got %v", err)
	}
}

// slow holds its first Cancel until the call's context ends.
type slow struct {
	agent
	first          sync.Once
	entered, ended chan struct{}
}

func newSlow() *slow { return &slow{entered: make(chan struct{}), ended: make(chan struct{})} }

func (s *slow) Cancel(ctx context.Context, _ string) (err error) {
	s.first.Do(func() {
		close(s.entered)
		<-ctx.Done()
		close(s.ended)
		err = ctx.Err()
	})
	return err
}

func TestEndingACallReachesTheServerAndSparesTheLink(t *testing.T) {
	host := newSlow()
	l := connect(t, host)
	ctx, cancel := context.WithCancelCause(t.Context())
	reason := errors.New("enough")
	go func() { <-host.entered; cancel(reason) }()
	if err := l.Cancel(ctx, "j1"); !errors.Is(err, reason) {
		t.Errorf("got %v", err)
	}
	<-host.ended
	must(t, l.Cancel(t.Context(), "j1"))
	if l.dials != 1 {
		t.Errorf("%d connections", l.dials)
	}
}

func TestAServerThatStopsIsACutAndNotACancel(t *testing.T) {
	for range 100 {
		host := newSlow()
		l := connect(t, host)
		_, err := l.Hello(t.Context())
		must(t, err)
		stop := l.stop
		go func() { <-host.entered; stop() }()
		must(t, l.Cancel(t.Context(), "j1"))
	}
}

func TestPeersThatDoNotMatch(t *testing.T) {
	l := connect(t, agent{})
	_, err := l.Hello(t.Context())
	must(t, err)
	_, err = l.session.exchange(t.Context(), methodHello, hello{Version: version + 1}, plainReply)
	if jobs.CodeOf(err) != jobs.CodeUnreachable || !strings.Contains(err.Error(), "one release") {
		t.Errorf("another version: %v", err)
	}
	if _, err = l.session.exchange(t.Context(), "newer", nothing{}, plainReply); jobs.CodeOf(err) != jobs.CodeInvalid {
		t.Errorf("an unknown method: %v", err)
	}
	near, far := net.Pipe()
	must(t, far.Close())
	if _, err := Open(t.Context(), near); err == nil {
		t.Error("a dead connection was opened")
	}
}

func TestASessionsOwnHostFailsOnceItEnds(t *testing.T) {
	l := connect(t, echo{})
	_, err := l.Hello(t.Context())
	must(t, err)
	_, err = l.session.Ping()
	must(t, err)
	l.stop()
	<-l.session.Done()
	if _, err := l.session.Host().Read(t.Context(), "a"); jobs.CodeOf(err) != jobs.CodeUnreachable {
		t.Errorf("got %v", err)
	}
}
