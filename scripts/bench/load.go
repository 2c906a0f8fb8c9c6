package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/testdata/rig/world"
	"github.com/packetflow/packetflow/transport/daemon"
)

func fanOut(l *lab) {
	n := l.size(256)
	l.configure(n)
	defer l.configure(16)
	command := fmt.Sprint("sleep ", 2/float64(l.shrink))
	fan, connections := l.runs(outcome{jobs: n}, "--computer", far, l.define("fan.toml", toml(times(n, shellStep(command))))), 0
	cost := medians(l.few(), func() sample {
		l.stopDaemons() // so that no sample finds the last one's supervisors
		before := l.link.Stats().Connections
		l.oneStep("--computer", far)()
		cost := fan()
		connections = max(connections, l.link.Stats().Connections-before)
		return cost
	})[0]
	l.report(fmt.Sprintf("%d jobs of `%s` at once", n, command), "4 s, one connection",
		fmt.Sprintf("%s, CPU %s, connections %d", duration(cost.wall), duration(cost.cpu), connections), cost.wall <= 4*time.Second && connections == 1)
}

func cancelUnderFlood(l *lab) {
	n := l.size(64)
	l.configure(n + 1)
	defer l.configure(16)
	sleepers := l.define("sleepers.toml", toml(times(n, shellStep("sleep 600"))))
	flood := l.define("flood.toml", toml(shellStep("yes "+strings.Repeat("flood", 20))))
	detach := func(path string) string {
		return decode[api.Run](l.exec(l.project, l.binary, "--json", "workflows", "run", "--detach", "--computer", far, path)).ID
	}
	cost := medians(l.samples, func() sample {
		id := detach(sleepers)
		l.await("the jobs to start", func() bool { return l.sleeping() == n })
		l.settle()
		// A job streams only its first 8 MiB, so the stop must come early in them.
		before := l.link.Stats().Down
		flooding := detach(flood)
		l.await("the flood", func() bool { return l.link.Stats().Down > before+100_000 })
		cost, stdout := l.timeNow(l.project, l.binary, "--json", "workflows", "stop", id)
		run := decode[api.Run](stdout)
		expect(run.Status == api.Cancelled && run.Stats.Agents.Cancelled == n && l.sleeping() == 0, "the stopped run is %s, with %+v", run.Status, run.Stats.Agents)
		run = decode[api.Run](l.exec(l.project, l.binary, "--json", "workflows", "stop", flooding))
		expect(run.Status == api.Cancelled, "the flood was %s by itself: %s", run.Status, run.Error)
		return cost
	})[0]
	l.reportTrips(fmt.Sprintf("Cancelling %d jobs while another floods its output (%s meanwhile)", n, size(cost.received)), 4, cost)
}

// sleeping counts the jobs on the computer that wait to be cancelled.
func (l *lab) sleeping() (found int) {
	for _, args := range world.Processes(l.box.Home) {
		if args == "sleep 600 " {
			found++
		}
	}
	return found
}

// agents is a script of n agents that answer at once.
func (l *lab) agents(n int) string {
	return l.defineScript(fmt.Sprint("agents", n), fmt.Sprintf("return (await parallel(Array.from({length: %d}, (_, i) => () => agent(`answer ${i}`)))).length;", n))
}

func manyAgents(l *lab) {
	n := l.size(1000)
	path := l.agents(n)
	l.oneStep()()
	cost := medians(l.few(), l.runs(outcome{n, done}, path), func() sample {
		cost, run := l.workflows(l.project, outcome{n, done}, "resume", "last")
		expect(run.Stats.Agents.Cached == n, "the resume took only %d results from the store", run.Stats.Agents.Cached)
		return cost
	})
	l.reportTime(fmt.Sprintf("A script of %s instant agents, local", count(n)), 3*time.Second, cost[0])
	l.reportTime("Its resume", 500*time.Millisecond, cost[1])
}

func listRuns(l *lab) {
	n, dir := l.size(10_000), filepath.Join(l.home, "history")
	must(os.Mkdir(dir, 0o700))
	l.storeRuns(dir, n)
	list := func(want int, args ...string) func() sample {
		return func() sample {
			cost, stdout := l.time(dir, append([]string{l.binary, "workflows", "runs"}, args...)...)
			got := strings.Count(string(stdout), "completed")
			expect(got == want, "%d completed runs were listed, and not %d", got, want)
			return cost
		}
	}
	newest := list(min(n, 50))
	cost := medians(l.samples, newest, list(n, "--limit", "0"), func() sample {
		l.exec(dir, l.binary, "controller", "stop")
		return newest()
	})
	l.reportTime(fmt.Sprintf("`workflows runs` with %s stored runs", count(n)), 100*time.Millisecond, cost[0])
	l.note("↳ with no controller running", duration(cost[2].wall))
	l.note("↳ with `--limit 0`, which lists them all", duration(cost[1].wall))
}

// storeRuns has the controller carry out n runs. All but the first reuse its
// job's result, and they are started over the socket, which saves two processes each.
func (l *lab) storeRuns(dir string, n int) {
	path := l.define("stored.toml", toml(shellStep("echo stored")))
	_, first := l.workflows(dir, outcome{1, "stored\n"}, "run", path)
	c := client.Client{Dir: dir, Env: l.env, Dial: func(ctx context.Context) (net.Conn, error) {
		return daemon.Dial(ctx, daemon.Address{Dir: l.state(), Name: "controller"})
	}}
	group, ctx := errgroup.WithContext(l.ctx)
	group.SetLimit(32)
	for range n - 1 {
		group.Go(func() error {
			_, err := c.Start(ctx, api.Start{Lookup: api.Lookup{Name: path}, Reuse: first.ID})
			return err
		})
	}
	must(group.Wait())
	l.await("the runs to end", func() bool {
		status, err := c.Status(l.ctx)
		must(err)
		return status.ActiveRuns == 0
	})
}
