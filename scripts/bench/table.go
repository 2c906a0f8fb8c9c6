package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
)

type row struct{ work, target, result, verdict string }

func (l *lab) report(work, target, result string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	l.rows = append(l.rows, row{work, target, result, verdict})
}

// note adds a row that has no target, such as a peer's.
func (l *lab) note(work, result string) { l.rows = append(l.rows, row{work: work, result: result}) }

// reportTrips judges the time on the clock, and shows the proxy's count beside it.
func (l *lab) reportTrips(work string, limit int, cost sample) {
	l.report(work, fmt.Sprintf("%d RTT", limit), l.inTrips(cost), cost.wall <= time.Duration(limit)*l.rtt)
}

// inTrips gives a time in round trips of the link as it is now.
func (l *lab) inTrips(cost sample) string {
	return fmt.Sprintf("%.1f RTT: %s", float64(cost.wall)/float64(l.link.Speed().RTT), cost.withCPU())
}

// reportAgainst judges a time as a multiple of a peer's, and shows details after that.
func (l *lab) reportAgainst(work string, limit float64, peer string, cost, peerCost sample, details string) {
	ratio := float64(cost.wall) / float64(peerCost.wall)
	l.report(work, fmt.Sprintf("%g × %s", limit, peer), fmt.Sprintf("%.2f ×: %s", ratio, details), ratio <= limit)
}

func (l *lab) reportTime(work string, limit time.Duration, cost sample) {
	l.report(work, duration(limit), duration(cost.wall)+", CPU "+duration(cost.cpu), cost.wall <= limit)
}

func (l *lab) reportBytes(work string, limit, bytes int64) {
	l.report(work, size(limit), size(bytes), bytes <= limit)
}

func (s sample) String() string { return fmt.Sprintf("%s, trips %d", duration(s.wall), s.trips) }

func (s sample) withCPU() string {
	if s.cpu == 0 {
		return s.String()
	}
	return fmt.Sprintf("%s, CPU %s", s, duration(s.cpu.Round(10*time.Millisecond)))
}

func duration(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return humanize.FtoaWithDigits(d.Seconds()+0.005, 2) + " s"
}

// size has three significant digits, and is decimal.
func size(bytes int64) string {
	value, prefix := humanize.ComputeSI(float64(bytes))
	return fmt.Sprintf("%.3g %sB", min(value, 999), prefix)
}

func count(n int) string { return humanize.Comma(int64(n)) }

func (l *lab) print(w io.Writer) {
	if len(l.rows) == 0 {
		return
	}
	fmt.Fprint(w, "| Work | Target | Result | |\n| --- | --- | --- | --- |\n")
	for _, r := range l.rows {
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", r.work, r.target, r.result, r.verdict)
	}
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	ssh, _ := exec.Command("ssh", "-V").CombinedOutput()
	cpu := runtime.GOARCH
	if name := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpus); name != nil {
		cpu = string(name[1])
	}
	fmt.Fprintf(w, "\nBoth ends on %d cores (%s), Linux, %s, %s. ",
		runtime.NumCPU(), cpu, runtime.Version(), regexp.MustCompile(`\S+`).Find(ssh))
	fmt.Fprintf(w, "RTT is %s, and an fsync takes %s. ", duration(l.rtt), duration(l.fsync))
	fmt.Fprintf(w, "Medians of %d, or of %d for work that takes seconds. ", l.samples, l.few())
	fmt.Fprintln(w, "The jobs at once, the poor link's uploads, the large file and the writers are single runs.")
}
