package loop

import (
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func TestPollingIsNoLoopUnlessNothingCanComeOfIt(t *testing.T) {
	server := calls("shell", `{"command":"exec sleep 600","background":true}`)
	poll := calls("process_output", `{"id":1}`)
	for name, c := range map[string]struct {
		first, repeated jobs.Message
		times           int
		stuck           bool
	}{
		"a running process":      {server, poll, 25, false},
		"a wait":                 {server, calls("process_wait", `{"id":1,"timeout":0.001}`), 25, false},
		"a command that sleeps":  {server, calls("shell", `{"command":"true\nsleep 0; test -e done"}`), 10, false},
		"for ever":               {server, poll, 80, true},
		"another call meanwhile": {server, calls("list_dir", ""), 10, true},
		"a process that has ended": {
			calls("shell", `{"command":"true","background":true}`, "process_wait", `{"id":1}`), poll, 10, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := drivertest.New(t, nil)
			repeated := slices.Repeat([]jobs.Message{c.repeated}, c.times)
			replies := slices.Concat([]jobs.Message{c.first}, repeated, []jobs.Message{says("done")})
			result, _ := drive(t, job, replies...)
			warnings := strings.Count(transcript(job), "You are repeating")
			switch {
			case c.stuck && warnings == 1:
				failedWith(t, result, "stuck in a loop")
			case c.stuck || warnings > 0 || result.Status != jobs.Completed:
				t.Errorf("after %d warnings: %+v", warnings, result)
			}
		})
	}
}
