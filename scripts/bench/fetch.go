package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/testdata/rig/world"
)

// smallFile is the size of each of the many files.
const smallFile = 1000

// outputs is a finished run whose one job left files.
type outputs struct {
	*lab
	run string
	// there is the job's folder on the computer, and here the one that each sample fills.
	there, here string
}

// leave runs command in a job's $PACKETFLOW_OUT.
func (l *lab) leave(command string) outputs {
	path := l.define("outputs.toml", toml(shellStep(`cd "$PACKETFLOW_OUT" && `+command)))
	_, run := l.workflows(l.project, outcome{jobs: 1}, "run", "--computer", far, path)
	there := filepath.Join(l.box.Home, ".packetflow", "agent", "outputs", run.ID, run.Jobs[0].ID)
	return outputs{lab: l, run: run.ID, there: there, here: filepath.Join(l.home, "fetched")}
}

func (l *lab) leaveOneFile(bytes int) outputs {
	return l.leave(fmt.Sprintf("head -c %d /dev/urandom >file", bytes))
}

func (o outputs) remove() {
	must(os.RemoveAll(o.there))
	must(os.RemoveAll(o.here))
}

// copies times a command that must bring the same bytes into a folder of here.
func (o outputs) copies(folder string, argv ...string) func() sample {
	return func() sample {
		must(os.MkdirAll(o.here, 0o700))
		cost, _ := o.time(o.here, argv...)
		o.exec(o.here, "diff", "--recursive", "--brief", o.there, folder)
		must(os.RemoveAll(o.here))
		return cost
	}
}

func (o outputs) fetchCommand() []string {
	return []string{o.binary, "workflows", "fetch", o.run, "--to", o.here}
}

func (o outputs) fetch() sample { return o.copies("step0", o.fetchCommand()...)() }

// race reports n fetches against a peer, which gets its extra options for ssh.
func (o outputs) race(work, name string, n int, peer func(options ...string) []string) {
	overMaster := o.withoutLogin(o.copies(".", peer("-o", "ControlPath="+o.controlPath())...))
	cost := medians(n, o.fetch, o.copies(".", peer()...), overMaster)
	o.reportAgainst(work, 1, name, cost[0], cost[1], duration(cost[0].wall)+", CPU "+duration(cost[0].cpu))
	o.note("↳ "+name, duration(cost[1].wall))
	o.note("↳ the same over ControlMaster", duration(cost[2].wall))
}

func fetchLarge(l *lab) {
	bytes := l.units(1e9) / l.shrink
	tenth, whole := l.leaveOneFile(bytes/10), l.leaveOneFile(bytes)
	defer tenth.remove()
	defer whole.remove()
	whole.race("`fetch` of one file of "+size(int64(bytes)), "`scp`", 1, func(options ...string) []string {
		argv := append([]string{"scp", "-q", "-F", l.sshConfig(), "-P", strconv.Itoa(l.link.Port)}, options...)
		return append(argv, l.box.Host+":"+filepath.Join(whole.there, "file"), ".")
	})
	hereLess, thereLess := tenth.peaks()
	here, there := whole.peaks()
	l.report(fmt.Sprintf("Peak memory of a `fetch`, from %s to %s", size(int64(bytes/10)), size(int64(bytes))), "1.25 × at each end",
		fmt.Sprintf("laptop %s to %s, computer %s to %s", size(hereLess), size(here), size(thereLess), size(there)),
		4*here <= 5*hereLess && 4*there <= 5*thereLess)
}

// peaks is the most memory that new daemons take for one fetch, with the computer's lanes, which outlast it.
func (o outputs) peaks() (here, there int64) {
	o.stopDaemons()
	o.exec(o.home, o.fetchCommand()...)
	defer os.RemoveAll(o.here)
	agents := daemons(o.box.Home)
	for pid, args := range world.Processes(o.box.Home) {
		if strings.Contains(args, " lane ") {
			agents = append(agents, pid)
		}
	}
	return memory(peakResident, daemons(o.home)), memory(peakResident, agents)
}

func fetchSmall(l *lab) {
	files := l.units(10_000)
	o := l.leave(fmt.Sprintf("for d in 0 1 2 3 4 5 6 7 8 9; do mkdir $d; head -c %d /dev/urandom | split -a 3 -b %d - $d/; done",
		files/10*smallFile, smallFile))
	defer o.remove()
	work := fmt.Sprintf("`fetch` of %s files of %s", count(files), size(smallFile))
	o.race(work, "`ssh host tar c \\| tar x`", l.few(), func(options ...string) []string {
		return append([]string{"sh", "-c", `"$@" | tar x`, "sh"}, l.ssh(append(options, "tar", "c", "-C", o.there, ".")...)...)
	})
}

// fetchCancel allows a fetch to add half a round trip, since the two share the machine's cores.
func fetchCancel(l *lab) {
	o := l.leaveOneFile(l.units(1e9) / l.shrink)
	defer o.remove()
	path := l.define("sleeper.toml", toml(shellStep(sleeper)))
	stop := func(meanwhile func() (end func())) func() sample {
		return func() sample {
			id := l.detach(path)
			l.await("the job to start", func() bool { return l.running(sleeper) == 1 })
			l.settle()
			defer meanwhile()()
			cost, _ := l.stop(id)
			expect(l.running(sleeper) == 0, "the stop left its job running")
			return cost
		}
	}
	cost := medians(l.samples, stop(func() func() { return func() {} }), stop(o.startFetch))
	l.report(fmt.Sprintf("Cancelling a job during a `fetch` (%s meanwhile)", size(cost[1].received)), "as without, + 0.5 RTT",
		fmt.Sprintf("%s, and %s without", duration(cost[1].wall), duration(cost[0].wall)), cost[1].wall <= cost[0].wall+l.rtt/2)
}

// startFetch returns once a fetch is at full speed.
func (o outputs) startFetch() (end func()) {
	info, err := os.Stat(filepath.Join(o.there, "file"))
	must(err)
	before := o.link.Stats().Down
	fetch := o.command(o.home, o.fetchCommand()...)
	must(fetch.Start())
	o.await("the fetch", func() bool { return o.link.Stats().Down > before+info.Size()/10 })
	return func() {
		_ = fetch.Process.Signal(os.Interrupt)
		_ = fetch.Wait()
		o.settle()
		must(os.RemoveAll(o.here))
	}
}
