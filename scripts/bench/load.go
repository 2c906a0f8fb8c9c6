package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/transport/daemon"
)

func fanOut(l *lab) {
	n := l.units(256)
	l.configure(n)
	defer l.configure(usualJobs)
	command := fmt.Sprint("sleep ", 2/float64(l.shrink))
	fan := l.runs(outcome{jobs: n}, "--computer", far, l.define("fan.toml", toml(times(n, shellStep(command)))))
	var connections int
	cost := medians(l.few(), func() sample {
		l.stopDaemons() // so that no sample finds the last one's supervisors
		before := l.link.Stats().Connections
		l.oneStep("--computer", far)()
		cost := fan()
		connections = max(connections, l.link.Stats().Connections-before)
		return cost
	})[0]
	l.report(fmt.Sprintf("%d jobs of `%s` at once", n, command), "4 s, one connection",
		fmt.Sprintf("%s, CPU %s, connections %d", duration(cost.wall), duration(cost.cpu), connections),
		cost.wall <= 4*time.Second && connections == 1)
}

// allAtOnce holds a lock that every job waits for, and releases it once all of them are running.
func allAtOnce(l *lab) {
	n := l.units(1024)
	l.configure(n)
	defer l.configure(usualJobs)
	defer l.stopDaemons() // so that no later row finds the supervisors
	gate, err := os.Create(filepath.Join(l.box.Home, "gate"))
	must(err)
	defer gate.Close()
	must(syscall.Flock(int(gate.Fd()), syscall.LOCK_EX))
	command := "flock --shared " + gate.Name() + " true"

	l.stopDaemons()
	before := l.link.Stats().Connections
	l.oneStep("--computer", far)()
	began := time.Now()
	id := l.detach(l.define("gated.toml", toml(times(n, shellStep(command)))))
	l.await("all jobs to run at once", func() bool {
		time.Sleep(500 * time.Millisecond / time.Duration(l.shrink)) // counting so many processes takes CPU from them
		return l.running(command) == n
	})
	started := time.Since(began)
	must(gate.Close())
	ended, _ := l.timeNow(l.project, l.binary, "workflows", "attach", id)
	outcome{jobs: n}.check(decode[api.Run](l.exec(l.project, l.binary, "--json", "workflows", "show", id)))
	connections := l.link.Stats().Connections - before
	l.report(count(n)+" jobs running at once", "none failed, one connection",
		fmt.Sprintf("none failed, connections %d; under %s to start, %s to end", connections, duration(started), duration(ended.wall)),
		connections == 1)
}

// sleeper is the command of a job that waits to be cancelled.
const sleeper = "sleep 600"

func cancelUnderFlood(l *lab) {
	n := l.units(64)
	l.configure(n + 1)
	defer l.configure(usualJobs)
	sleepers := l.define("sleepers.toml", toml(times(n, shellStep(sleeper))))
	flood := l.define("flood.toml", toml(shellStep("yes "+strings.Repeat("flood", 20))))
	cost := medians(l.samples, func() sample {
		id := l.detach(sleepers)
		l.await("the jobs to start", func() bool { return l.running(sleeper) == n })
		l.settle()
		// A job streams only its first 8 MiB, so the stop must come early in them.
		before := l.link.Stats().Down
		flooding := l.detach(flood)
		l.await("the flood", func() bool { return l.link.Stats().Down > before+100_000 })
		cost, run := l.stop(id)
		expect(run.Stats.Agents.Cancelled == n && l.running(sleeper) == 0, "the stop left jobs running: %+v", run.Stats.Agents)
		l.stop(flooding)
		return cost
	})[0]
	l.reportTrips(fmt.Sprintf("Cancelling %d jobs while another floods its output (%s meanwhile)", n, size(cost.received)), 4, cost)
}

// agents is a script of n agents that answer at once.
func (l *lab) agents(n int) string {
	const body = "return (await parallel(Array.from({length: %d}, (_, i) => () => agent(`answer ${i}`)))).length;"
	return l.defineScript(fmt.Sprint("agents", n), fmt.Sprintf(body, n))
}

func manyAgents(l *lab) {
	n := l.units(1000)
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
	n := l.units(10_000)
	dir := filepath.Join(l.home, "history")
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
