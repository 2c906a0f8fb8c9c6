package client

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// controllers gives a client one server for each connection. The last serves all that follow.
func controllers(t *testing.T, servers ...func(s *rpc.Server, die func())) *Client {
	t.Helper()
	return &Client{Dial: func(context.Context) (net.Conn, error) {
		life, die := context.WithCancel(t.Context())
		s := &rpc.Server{Admit: func(rpc.Caller) bool { return true }}
		servers[0](s, die)
		servers = servers[min(1, len(servers)-1):]
		client, server := net.Pipe()
		go func() {
			defer die()
			s.Serve(life, server)
		}()
		return client, nil
	}}
}

func TestOnlyACallThatIsSafeToRepeatIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		serve := func(dies bool) func(*rpc.Server, func()) {
			return func(s *rpc.Server, die func()) {
				reply := func(ctx context.Context, id string) (api.Run, error) {
					got = append(got, id)
					if dies {
						die()
					}
					return api.Run{}, ctx.Err()
				}
				rpc.Start.Handle(s, func(ctx context.Context, _ *rpc.Peer, req api.Start) (api.Run, error) { return reply(ctx, req.ID) })
				rpc.Resume.Handle(s, func(ctx context.Context, _ *rpc.Peer, req api.Resume) (api.Run, error) { return reply(ctx, req.Run) })
			}
		}
		_, err := controllers(t, serve(true), serve(false)).Start(t.Context(), api.Start{})
		if err != nil || len(got) != 2 || got[0] != got[1] || got[0] == "" {
			t.Errorf("a start was sent with the ids %q: %v", got, err)
		}

		got = nil
		replaced := func(s *rpc.Server, _ func()) { s.Admit = func(rpc.Caller) bool { return false } }
		_, err = controllers(t, replaced, serve(true), serve(false)).Resume(t.Context(), api.Resume{})
		if !errors.Is(err, rpc.ErrGone) || len(got) != 1 {
			t.Errorf("a resume was taken %d times: %v", len(got), err)
		}
	})
}

func TestAWatchJoinsUpdatesAndGoesOnWithTheSameRun(t *testing.T) {
	update := func(status api.RunStatus, line string, changed ...api.Job) api.Run {
		return api.Run{RunSummary: api.RunSummary{ID: "wf_a", Status: status}, Jobs: changed, Log: []api.LogLine{{Text: line}}}
	}
	var asked []string
	sends := func(updates ...api.Run) func(*rpc.Server, func()) {
		return func(s *rpc.Server, die func()) {
			rpc.Watch.Stream(s, func(ctx context.Context, _ *rpc.Peer, ref api.RunRef, send func(rpc.Update) error) (rpc.None, error) {
				var err error
				asked = append(asked, ref.Run)
				for _, run := range updates {
					err = errors.Join(err, send(rpc.Update{Run: run}))
				}
				if updates[len(updates)-1].Status == api.Running {
					die()
				}
				return rpc.None{}, errors.Join(err, ctx.Err())
			})
		}
	}
	synctest.Test(t, func(t *testing.T) {
		first := update(api.Running, "one", api.Job{ID: "a", Status: jobs.Running})
		last := update(api.Completed, "two", api.Job{ID: "b", Status: jobs.Failed}, api.Job{ID: "a", Status: jobs.Completed})
		run, err := controllers(t, sends(first), sends(first, last)).Watch(t.Context(), api.RunRef{Run: "last"}, nil)
		if err != nil || !slices.Equal(asked, []string{"last", "wf_a"}) {
			t.Fatalf("it asked for %q: %v", asked, err)
		}
		if len(run.Log) != 2 || len(run.Jobs) != 2 || run.Jobs[0].Status != jobs.Completed || run.Jobs[1].ID != "b" {
			t.Errorf("the run has the jobs %+v and the log %+v", run.Jobs, run.Log)
		}
	})
}
