package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func says(text string) jobs.Message { return jobs.Message{Role: jobs.RoleAssistant, Text: text} }

// calls takes each tool's name and then its arguments.
func calls(pairs ...string) jobs.Message {
	m := says("")
	for i := 0; i < len(pairs); i += 2 {
		m.Calls = append(m.Calls, jobs.ToolCall{Name: pairs[i], Arguments: pairs[i+1]})
	}
	return m
}

// drive plays the controller. It gives the replies in turn, and then repeats
// them; it rejects each tool call that holds "bad".
func drive(t *testing.T, job *drivertest.Task, replies ...jobs.Message) (result jobs.Result, turns int) {
	job.OnQuestion = func(q jobs.Question) (jobs.Answer, error) {
		if q.Kind == jobs.AskTool {
			arguments := q.Call.Arguments
			return jobs.Answer{Message: &jobs.Message{Text: "got " + arguments, Failed: strings.Contains(arguments, "bad")}}, nil
		}
		turns++
		return jobs.Answer{Message: &replies[(turns-1)%len(replies)]}, nil
	}
	result = Drive(t.Context(), job)
	return result, turns
}

func transcript(job *drivertest.Task) string {
	var b strings.Builder
	for _, m := range job.Conversation().Messages {
		fmt.Fprintf(&b, "%s%s: %s\n", m.Role, map[bool]string{true: " failed"}[m.Failed], m.Text)
	}
	return b.String()
}

func failedWith(t *testing.T, result jobs.Result, want string) {
	t.Helper()
	if result.Status != jobs.Failed || !strings.Contains(result.Error.Message, want) {
		t.Errorf("result = %+v, want a failure with %q", result, want)
	}
}

func TestWritesKeepTheirOrder(t *testing.T) {
	job := drivertest.New(t, nil)
	job.Job.AskedTools = []jobs.Tool{{Name: "Workflow"}}
	job.Job.Tools = []string{"write_file", "edit_file", "read_file", "shell"}
	result, _ := drive(t, job, calls(
		"write_file", `{"path":"a","content":"1"}`, "edit_file", `{"path":"a","old":"1","new":"2"}`,
		"shell", `{"command":"cat a; echo 3 > a"}`, "read_file", `{"path":"a"}`, "Workflow", `{}`, "Read", `{}`,
	), says("done"))
	want := `user: do it
assistant: 
tool: Wrote a.
tool: Edited a.
tool: 2
[exit code 0]
tool: 1	3

tool: got {}
tool failed: there is no tool named "Read"; the tools are ` +
		`[read_file, shell, process_output, process_wait, process_stop, write_file, edit_file, Workflow]
assistant: done
`
	if got := transcript(job); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if result.Status != jobs.Completed || result.Summary != "done" || len(result.Commands) != 1 {
		t.Errorf("result = %+v", result)
	}
}

func TestReadsRunSideBySide(t *testing.T) {
	job := drivertest.New(t, nil)
	job.Where.Writable = false
	job.Env["TMPDIR"] = t.TempDir()
	meet := `{"command":"touch $TMPDIR/%s; until [ -e $TMPDIR/%s ]; do sleep 0.01; done","timeout":60}`
	drive(t, job, calls("shell", fmt.Sprintf(meet, "a", "b"), "shell", fmt.Sprintf(meet, "b", "a")), says("done"))
	if got := transcript(job); strings.Count(got, "[exit code 0]") != 2 {
		t.Error(got)
	}
}

func TestSystemPrompt(t *testing.T) {
	job := drivertest.New(t, map[string]string{"CLAUDE.md": "GUIDE"})
	job.Job.System, job.Job.Instructions, job.Where.Writable = "ROLE", "LAST", false
	drive(t, job, says("done"))
	rest := job.Conversation().System
	for _, part := range []string{"ROLE", job.Where.Dir, "read-only", "GUIDE", "LAST"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or misplaced in\n%s", part, job.Conversation().System)
		}
	}
}

func TestSchema(t *testing.T) {
	submit := func(arguments string) jobs.Message { return calls("submit_result", arguments) }
	for name, c := range map[string]struct {
		schema         string
		replies        []jobs.Message
		value, summary string
		turns          int
	}{
		"after errors": {
			`{"type":"object"}`, []jobs.Message{submit(`{"a":`), submit(`{"a":"bad"}`), says("Hm."), submit(`{"a": 1}`)},
			`{"a":1}`, `{"a":1}`, 4,
		},
		"unwrapped":   {`{"type":"array"}`, []jobs.Message{submit(`{"result":[1]}`)}, `[1]`, `[1]`, 1},
		"in text":     {`{"type":"array"}`, []jobs.Message{says("Here:\n```json\n[1]\n```")}, `[1]`, `[1]`, 1},
		"never valid": {`{"type":"object"}`, []jobs.Message{submit(`{"a": "bad"}`)}, ``, `{"a": "bad"}`, jobs.SchemaTries},
		"only prose":  {`{"type":"object"}`, []jobs.Message{says("I think so.")}, ``, "I think so.", jobs.SchemaTries},
	} {
		t.Run(name, func(t *testing.T) {
			job := drivertest.New(t, nil)
			job.Job.Schema = []byte(c.schema)
			result, turns := drive(t, job, c.replies...)
			completed := result.Status == jobs.Completed
			if string(result.Value) != c.value || result.Summary != c.summary || turns != c.turns || completed != (c.value != "") {
				t.Errorf("after %d turns: %+v", turns, result)
			}
		})
	}
}

func TestRunaways(t *testing.T) {
	job := drivertest.New(t, nil)
	result, _ := drive(t, job, calls("list_dir", ""), calls("read_file", ""))
	failedWith(t, result, "stuck in a loop")
	if strings.Count(transcript(job), "You are repeating") != 1 {
		t.Error(transcript(job))
	}

	result, _ = drive(t, drivertest.New(t, nil), says(" \n"))
	failedWith(t, result, "empty replies")
	if result.Error.Snag != jobs.Stuck {
		t.Errorf("a resume would go on with it: %#v", result.Error)
	}
}

func TestProgressIsNoLoop(t *testing.T) {
	job := drivertest.New(t, nil)
	replies := []jobs.Message{says("")}
	for i := range 10 {
		replies = append(replies, calls("write_file", fmt.Sprintf(`{"path":"a","content":"%d"}`, i)), calls("list_dir", ""))
	}
	result, _ := drive(t, job, append(replies, says("done"))...)
	got, _ := os.ReadFile(filepath.Join(job.Where.Dir, "a"))
	if result.Summary != "done" || string(got) != "9" || strings.Contains(transcript(job), "repeating") {
		t.Errorf("%+v\n%s", result, transcript(job))
	}
}

func TestControllersErrorKeepsItsCode(t *testing.T) {
	job := drivertest.New(t, nil)
	job.OnQuestion = func(jobs.Question) (jobs.Answer, error) { return jobs.Answer{}, jobs.Errorf(jobs.CodeQuota, "spent") }
	if result := Drive(t.Context(), job); result.Status != jobs.Failed || result.Error.Code != jobs.CodeQuota {
		t.Errorf("result = %+v", result)
	}
}
