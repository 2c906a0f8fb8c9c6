package nodes

import (
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

func TestAShellOpensOnItsJobsNode(t *testing.T) {
	c := newCluster(t, time.Second)
	follow := c.gated("train", 1)
	shell := jobs.Shell{Job: follow.Job, Dir: c.root, Spec: *follow.Spec, Command: "echo $SLURMD_NODENAME gpu=$CUDA_VISIBLE_DEVICES"}
	look := func(want string) {
		t.Helper()
		var out strings.Builder
		_, err := c.Shell(t.Context(), shell, nil, func(item jobs.ShellOutput) error {
			if item.Opened != nil {
				out.WriteString(item.Opened.Node + ": ")
			}
			out.Write(item.Stdout)
			return nil
		})
		if err != nil || !strings.HasPrefix(out.String(), want) {
			t.Errorf("got %q and %v, want %q", &out, err, want)
		}
	}
	must(t, c.Follow(t.Context(), follow, func(events []jobs.Event) error {
		for _, e := range events {
			if e.Kind == jobs.EventStarted {
				look("b: b gpu=" + e.Seat.GPUs[0] + "\n")
				c.open(follow.Job)
			}
		}
		return nil
	}))
	must(t, c.Release(t.Context(), follow.Job))
	shell.Node = "b"
	look("b: b gpu=\n")
	shell.Node = "of-an-earlier-allocation"
	look("a: ")
}
