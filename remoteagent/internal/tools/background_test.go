package tools

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestBackgroundProcesses(t *testing.T) {
	b := newBench(t, nil)
	const slow = `echo ready; until [ -e go ]; do sleep 0.01; done; seq 100000; exit 3`
	b.gives("shell", `{"command":"`+slow+`","background":true}`, "[started in the background as process 1]")
	defer b.set.Close()
	b.gives("process_wait", `{"id":1,"until":"^ready$"}`, "ready\n[until matched; process 1 is still running]")
	b.gives("process_output", `{"id":1}`, "[no new output]\n[process 1 is still running]")
	b.gives("process_wait", `{"id":1,"timeout":0.01}`, "[no new output]\n[the wait is over after 10ms; process 1 is still running]")
	b.call("shell", `{"command":"touch go"}`)
	end := b.call("process_wait", `{"id":1}`)
	if !end.Failed || len(end.Text) > maxOutput || !strings.HasPrefix(end.Text, "1\n2\n") || !strings.HasSuffix(end.Text, "[exit code 3]") {
		t.Errorf("its end gave %d bytes: %s", len(end.Text), jobs.Clip(end.Text, 300))
	}
	b.fails("process_stop", `{"id":1}`, "[no new output]\n[exit code 3]")
	if c := b.set.Commands.Last(); c[len(c)-1].Text != slow && c[0].Text != slow {
		t.Errorf("commands = %+v", c)
	}

	b.call("shell", `{"command":"exec sleep 600","background":true,"timeout":0.01}`)
	b.fails("process_wait", `{"id":2}`, "stopped after 10ms")
	b.fails("process_wait", `{"id":2,"until":"("}`, "no regular expression")
	b.fails("process_output", `{}`, `"id" is required`)
	b.fails("process_output", `{"id":3}`, "there is no process 3")
}

func TestBackgroundProcessesAreCappedAndEndWithTheJob(t *testing.T) {
	b := newBench(t, nil)
	const sleeper = `{"command":"exec sleep 600","background":true}`
	for id := 1; id <= maxRunning; id++ {
		b.gives("shell", sleeper, fmt.Sprintf("[started in the background as process %d]", id))
	}
	b.fails("shell", sleeper, "end one with process_stop first. These are running:\n1\texec sleep 600\n")
	b.set.Close()
	b.gives("process_output", `{"id":8}`, "[no new output]\n[process 8 was stopped]")
}

func TestARemarkEndsAWait(t *testing.T) {
	b := newBench(t, nil)
	b.Job.Driver = jobs.DriverModel
	b.call("shell", `{"command":"exec sleep 600","background":true}`)
	defer b.set.Close()
	go b.Inbox().Put(jobs.Remark{ID: "1", Text: "It hangs."})
	for range 2 {
		b.gives("process_wait", `{"id":1}`,
			"[no new output]\n[the wait was cut short by a message from the user; process 1 is still running]")
	}
}

func TestAWaitSeesWordsThatAFloodPushesOut(t *testing.T) {
	p := &process{unread: new(Output)}
	flood := strings.Repeat("noise\n", maxOutput)
	matched := p.expect(regexp.MustCompile(`(?m)^listening on \d+`))
	for _, part := range []string{flood, "listen", "ing on 80\n", flood} {
		fmt.Fprint(p, part)
	}
	select {
	case <-matched:
	default:
		t.Error("the wait goes on")
	}
}
