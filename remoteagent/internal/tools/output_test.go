package tools

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func TestAModelReadsABarAsOneLine(t *testing.T) {
	b := newBench(t, nil)
	b.gives(jobs.ToolShell, `{"command":"echo begun; seq -f 'step %g' 20000 | tr '\\n' '\\r'; printf '\\ndone\\r\\n'"}`,
		"begun\nstep 20000\ndone\n[exit code 0]")
}

func TestALongCommandShowsItsLatestLine(t *testing.T) {
	job := drivertest.New(t, nil)
	synctest.Test(t, func(t *testing.T) {
		var out Output
		hide := (&Set{task: job}).showProgress(&out)
		fmt.Fprint(&out, "begun\n\r1/9\r2/9")
		time.Sleep(5 * progressPause)
		hide()
		if events := job.Events(); len(events) != 1 || events[0].Kind != jobs.EventLive || events[0].Text != "2/9\n" {
			t.Errorf("the events are %+v", events)
		}
	})
}
