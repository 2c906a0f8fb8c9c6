package codingagent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func TestRefusedBeforeTheStart(t *testing.T) {
	for want, change := range map[string]func(*drivertest.Task){
		"no sandbox":               func(j *drivertest.Task) { j.NoSandbox, j.Where.Writable = true, false },
		"must be able to write":    func(j *drivertest.Task) { j.Env["CLAUDE_CONFIG_DIR"] = filepath.Dir(j.Where.Dir) },
		`the effort "enormous"`:    func(j *drivertest.Task) { j.Job.Model.Effort = "enormous" },
		"set HOME":                 func(j *drivertest.Task) { j.Env["HOME"] = "" },
		"needs a command, such as": func(j *drivertest.Task) { j.Job.Driver, j.Job.Model.Command = jobs.DriverACP, nil },
	} {
		job := drivertest.New(t, nil)
		job.Job.Driver, job.Job.Model.Command = jobs.DriverClaude, []string{"false"}
		change(job)
		if e := Drive(t.Context(), job).Error; e == nil || e.Code != jobs.CodeInvalid || !strings.Contains(e.Message, want) {
			t.Errorf("got %#v, want a refusal with %q", e, want)
		}
	}
}

// Whatever order an agent reports things in, a provider would take the
// conversation back.
func TestTranscriptIsWellFormed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := new(drivertest.Task)
		record, calls := newTranscript(job), 0
		t.Repeat(map[string]func(*rapid.T){
			"text":   func(*rapid.T) { record.addText("x") },
			"call":   func(*rapid.T) { calls++; record.addCall(jobs.ToolCall{ID: fmt.Sprint(calls)}) },
			"result": func(t *rapid.T) { record.addResult(fmt.Sprint(rapid.IntRange(0, calls).Draw(t, "id")), "y", false) },
			"seal":   func(*rapid.T) { record.seal() },
			"end":    func(*rapid.T) { record.endReply() },
			"tell":   func(*rapid.T) { record.tell("z") },
		})
		record.flush()
		var open []string
		for _, m := range job.Conversation().Messages {
			if i := slices.Index(open, m.CallID); i >= 0 {
				open, calls = slices.Delete(open, i, i+1), calls-1
			} else if m.Role == jobs.RoleTool || len(open) > 0 {
				t.Fatalf("%+v comes while the open calls are %v", m, open)
			}
			for _, call := range m.Calls {
				open = append(open, call.ID)
			}
		}
		if calls != 0 {
			t.Fatalf("%d calls have no result", calls)
		}
	})
}
