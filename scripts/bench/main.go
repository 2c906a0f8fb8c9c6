// Command bench times the built packetflow, as a whole process, against a real
// sshd behind a proxy that adds latency, and prints a Markdown table.
// docs/performance.md gives the method. It runs on Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// benchmarks run in this order. The last leaves a large store behind.
var benchmarks = []benchmark{
	{"version", startUp},
	{"warm", warm},
	{"cold", cold},
	{"steps", tenSteps},
	{"review", review},
	{"hand-off", handOff},
	{"write", writeJob},
	{"fanout", fanOut},
	{"at-once", allAtOnce},
	{"cancel", cancelUnderFlood},
	{"script", manyAgents},
	{"sync", syncEdit},
	{"poor-link", poorLink},
	{"fetch-large", fetchLarge},
	{"fetch-small", fetchSmall},
	{"fetch-cancel", fetchCancel},
	{"turns", longJob},
	{"agent", agentSize},
	{"deputy", deputySize},
	{"scale-jobs", scaleJobs},
	{"scale-events", scaleEvents},
	{"scale-files", scaleFiles},
	{"scale-writers", scaleWriters},
	{"runs", listRuns},
}

type benchmark struct {
	name string
	run  func(*lab)
}

type options struct {
	filter  *regexp.Regexp
	samples int
	rtt     time.Duration
	// bin holds the programs to time. If it is empty, they are built.
	bin       string
	noAnsible bool
	// shrink divides the size of each workload, for a quick check.
	shrink int
}

func main() {
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	opts := options{filter: regexp.MustCompile(""), shrink: 1}
	flag.Func("run", "run only the benchmarks that `REGEXP` matches: "+strings.Join(names, ", "), func(pattern string) error {
		filter, err := regexp.Compile(pattern)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(names, filter.MatchString) {
			return errors.New("it matches no benchmark")
		}
		opts.filter = filter
		return nil
	})
	flag.IntVar(&opts.samples, "samples", 9, "samples for each median; work that takes seconds gets a third as many")
	flag.DurationVar(&opts.rtt, "rtt", 50*time.Millisecond, "the link's round trip")
	flag.BoolVar(&opts.noAnsible, "no-ansible", false, "leave Ansible out")
	flag.Func("bin", "time the three programs in `DIR`, and build nothing", func(dir string) (err error) {
		opts.bin, err = filepath.Abs(dir)
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 || opts.samples < 1 || opts.rtt <= 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints the table. A missed target is a row of it; work that went wrong
// is an error.
func run(ctx context.Context, opts options, table, progress io.Writer) (err error) {
	l := &lab{options: opts, ctx: ctx}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			defer panic(cause)
		}
		err = errors.Join(err, l.close())
		l.print(table)
	}()
	fmt.Fprintln(progress, "setting up")
	l.open()
	for _, b := range benchmarks {
		if opts.filter.MatchString(b.name) {
			fmt.Fprint(progress, b.name)
			began := time.Now()
			b.run(l)
			fmt.Fprintf(progress, " took %.0f s\n", time.Since(began).Seconds())
		}
	}
	return nil
}

// failure unwinds a benchmark to run, as Fatal does a test.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		must(fmt.Errorf(format, args...))
	}
}
