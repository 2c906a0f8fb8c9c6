package tomlflow

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
)

func TestAReplayOfAFailedFanOutMakesTheCallsThatWereMade(t *testing.T) {
	text := command("work", "exit {{.item}}") + "mode = 'parallel'\nfan_out = ['0', '1', '00', '000']\nmax_parallel = 2\n"
	for _, before := range [][]jobs.Status{
		{jobs.Completed, jobs.Failed},
		{jobs.Completed, jobs.Failed, jobs.Cancelled},
	} {
		for _, late := range []string{"[0]", "[1]"} {
			synctest.Test(t, func(t *testing.T) {
				run := &scripted{stored: map[string]jobs.Status{}, hold: func(call activity.Call) {
					if strings.HasSuffix(call.Path, late) {
						time.Sleep(time.Second) // on the fake clock, so until all else has happened
					}
				}}
				for i, status := range before {
					run.stored[fmt.Sprintf("p/work#1[%d]", i)] = status
				}
				if _, err := run.play(t, text); err == nil || len(run.calls) != len(before) {
					t.Errorf("with the jobs %v, and %s heard last, the replay made %d calls (%v)", before, late, len(run.calls), err)
				}
			})
		}
	}
}
