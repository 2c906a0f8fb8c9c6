package main

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
)

// sample is what one process cost, from its start to its exit.
type sample struct {
	wall time.Duration
	// cpu is its own, and that of the daemons at both ends and their children.
	cpu time.Duration
	// trips are those counted on the slow link; sent and received are bytes on either.
	trips, sent, received int64
}

// traffic is the sum of both links so far.
func (l *lab) traffic() netfault.Stats {
	a, b := l.link.Stats(), l.direct.Stats()
	return netfault.Stats{Connections: a.Connections + b.Connections, Up: a.Up + b.Up, Down: a.Down + b.Down}
}

// settle waits out what earlier work left on the link.
func (l *lab) settle() {
	l.await("the link to fall silent", func() bool {
		before := l.traffic()
		time.Sleep(l.link.Speed().RTT + 10*time.Millisecond)
		return l.traffic() == before
	})
}

// time runs a program that must succeed, on a quiet link.
func (l *lab) time(dir string, argv ...string) (sample, []byte) {
	l.settle()
	before := cpuTime(daemons(l.home, l.box.Home))
	cost, stdout := l.timeNow(dir, argv...)
	cost.cpu = cpuTime(daemons(l.home, l.box.Home)) - before
	return cost, stdout
}

// timeNow runs a program that must succeed, whatever else is going on. It counts no CPU.
func (l *lab) timeNow(dir string, argv ...string) (sample, []byte) {
	trips := l.link.RoundTrips()
	before := l.traffic()
	began := time.Now()
	stdout := l.exec(dir, argv...)
	wall := time.Since(began)
	after := l.traffic()
	return sample{
		wall:     wall,
		trips:    l.link.RoundTrips() - trips,
		sent:     after.Up - before.Up,
		received: after.Down - before.Down,
	}, stdout
}

// outcome is what a run must end with: so many jobs, each with this summary.
type outcome struct {
	jobs    int
	summary string
}

func (want outcome) check(run api.Run) {
	expect(run.Status == api.Completed && len(run.Jobs) == want.jobs,
		"the run is %s with %d jobs of %d: %s", run.Status, len(run.Jobs), want.jobs, run.Error)
	for _, job := range run.Jobs {
		expect(job.Status == jobs.Completed && job.Summary == want.summary,
			"a job is %s with %.500q: %s", job.Status, job.Summary, job.Error)
	}
}

// workflows times a command that follows a run, and checks how the run ended.
func (l *lab) workflows(dir string, want outcome, args ...string) (sample, api.Run) {
	cost, stdout := l.time(dir, append([]string{l.binary, "--json", "workflows"}, args...)...)
	run := decode[api.Run](stdout)
	want.check(run)
	expect(!slices.Contains(args, "--hand-off") || run.DrivenBy == run.Computer, "%q was driven by %s", args, run.DrivenBy)
	return cost, run
}

// detach starts a run on the far computer, and returns its id.
func (l *lab) detach(path string) string {
	return decode[api.Run](l.exec(l.project, l.binary, "--json", "workflows", "run", "--detach", "--computer", far, path)).ID
}

// stop times the cancelling of a run, which must not have ended by itself.
func (l *lab) stop(id string) (sample, api.Run) {
	cost, stdout := l.timeNow(l.project, l.binary, "--json", "workflows", "stop", id)
	run := decode[api.Run](stdout)
	expect(run.Status == api.Cancelled, "the stopped run is %s: %s", run.Status, run.Error)
	return cost, run
}

// runs returns a function that times one run in the project.
func (l *lab) runs(want outcome, args ...string) func() sample {
	return func() sample {
		cost, _ := l.workflows(l.project, want, append([]string{"run"}, args...)...)
		return cost
	}
}

func decode[T any](stdout []byte) (value T) {
	must(json.Unmarshal(stdout, &value))
	return value
}

// few is the number of samples for work that takes seconds.
func (l *lab) few() int { return (l.samples + 2) / 3 }

// warmed is the median of n samples, after one to warm up.
func warmed(n int, work func() sample) sample {
	work()
	return medians(n, work)[0]
}

// medians samples each kind of work n times. They take turns, so that all of
// them meet the same load on the machine.
func medians(n int, work ...func() sample) []sample {
	samples := make([][]sample, len(work))
	for range n {
		for i, take := range work {
			samples[i] = append(samples[i], take())
		}
	}
	result := make([]sample, len(work))
	for i, all := range samples {
		result[i] = sample{
			wall:     median(all, func(s sample) time.Duration { return s.wall }),
			cpu:      median(all, func(s sample) time.Duration { return s.cpu }),
			trips:    median(all, func(s sample) int64 { return s.trips }),
			sent:     median(all, func(s sample) int64 { return s.sent }),
			received: median(all, func(s sample) int64 { return s.received }),
		}
	}
	return result
}

func median[T cmp.Ordered](all []sample, field func(sample) T) T {
	var values []T
	for _, s := range all {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values[len(values)/2]
}
