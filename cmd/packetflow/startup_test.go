// Package hold works only under the versions of Go that it names.

//go:build gc && !go1.27

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/build"
)

// Every command pays for the initialisation of every package. What that
// allocates stands in for its time, since it is the same on any machine.
func TestLittleIsDoneBeforeMain(t *testing.T) {
	t.Parallel()
	const allowed, allowedOfOurs = 1_500_000, 64_000 // bytes
	cmd := exec.Command(build.Packetflow(t), "version")
	cmd.Env = []string{"HOME=" + t.TempDir(), "GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, trace)
	}
	var all, ours int
	for line := range strings.Lines(string(trace)) {
		var name, began, took string
		var bytes int
		if _, err := fmt.Sscanf(line, "init %s %s ms, %s ms clock, %d bytes", &name, &began, &took, &bytes); err != nil {
			continue
		}
		all += bytes
		if strings.HasPrefix(name, "github.com/packetflow/packetflow") {
			ours += bytes
		}
	}
	if ours == 0 {
		t.Fatalf("the trace has none of packetflow's packages:\n%s", trace)
	}
	if all > allowed || ours > allowedOfOurs {
		t.Errorf("packages allocate %d bytes as they load, and packetflow's own %d, where %d and %d are allowed. "+
			"internal/lazy and internal/lateinit/hold put such work off.\n%s", all, ours, allowed, allowedOfOurs, trace)
	}
}
