package main

import (
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
)

// Each benchmark checks its own work, so it is enough that all of them end.
// Their verdicts mean nothing at this size.
func TestEveryBenchmarkRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	for _, program := range []string{"git", "ssh", "scp", "sshd", "rsync", "flock"} {
		rig.Need(t, program)
	}
	var table strings.Builder
	quick := options{filter: regexp.MustCompile(""), samples: 1, rtt: time.Millisecond, shrink: 100, noAnsible: true}
	if err := run(t.Context(), quick, &table, io.Discard); err != nil {
		t.Fatal(err)
	}
	verdicts := regexp.MustCompile(`(?m)\| (met|\*\*missed\*\*) \|$`).FindAllString(table.String(), -1)
	if len(verdicts) != 31 {
		t.Errorf("%d verdicts in:\n%s", len(verdicts), table.String())
	}
}
