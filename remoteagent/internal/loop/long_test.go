package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

func cut(m jobs.Message) jobs.Message {
	m.Cut = true
	return m
}

func exists(job *drivertest.Task, name string) bool {
	_, err := os.Stat(filepath.Join(job.Where.Dir, name))
	return err == nil
}

func has(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if strings.Count(text, want) != 1 {
			t.Errorf("%q is not exactly once in\n%s", want, text)
		}
	}
}

func TestACutAnswerIsJoined(t *testing.T) {
	result, _ := drive(t, drivertest.New(t, nil), cut(says("The ans")), cut(says("")), cut(says("wer is ")), says("42."))
	if result.Status != jobs.Completed || result.Summary != "The answer is 42." {
		t.Errorf("result = %+v", result)
	}

	result, _ = drive(t, drivertest.New(t, nil), cut(says("Let me lo")), calls("list_dir", ""), says("Nothing."))
	if result.Summary != "Nothing." {
		t.Errorf("words from before a call are in the result: %+v", result)
	}

	job := drivertest.New(t, nil)
	job.Job.Schema = []byte(`{"type":"array"}`)
	if result, _ = drive(t, job, cut(says("[[1],")), says("2]")); string(result.Value) != "[[1],2]" {
		t.Errorf("result = %+v", result)
	}
}

func TestHalfACallIsNeverRun(t *testing.T) {
	job := drivertest.New(t, nil)
	result, _ := drive(t, job,
		cut(calls("write_file", `{"path":"whole","content":"1"}`, "write_file", `{"path":"closed","content":"1"}`)),
		cut(calls("shell", `{"command":"touch half`)),
		says("done"))
	if result.Status != jobs.Completed || !exists(job, "whole") || exists(job, "closed") || len(result.Commands) > 0 {
		t.Errorf("result = %+v", result)
	}
	if got := transcript(job); strings.Count(got, "tool failed: This call was not run") != 2 || !strings.Contains(got, "smaller pieces") {
		t.Error(got)
	}
}

func TestEndlessCuttingEnds(t *testing.T) {
	for _, c := range []struct {
		reply jobs.Message
		turns int
	}{
		{says("and on "), maxCuts},
		{says(strings.Repeat("x", jobs.MaxSummary/2+1)), 2},
		{says(""), maxFruitless},
		{calls("write_file", `{"pa`), maxFruitless},
	} {
		result, turns := drive(t, drivertest.New(t, nil), cut(c.reply))
		failedWith(t, result, fmt.Sprintf("length limit %d times in a row: raise the provider's max_output_tokens", c.turns))
		if turns != c.turns {
			t.Errorf("%d turns, want %d", turns, c.turns)
		}
	}
}

// looks are n replies that each make another call.
func looks(n int) (replies []jobs.Message) {
	for i := range n {
		replies = append(replies, calls("list_dir", fmt.Sprintf(`{"offset":%d}`, i)))
	}
	return replies
}

func TestTheLimitOfTurns(t *testing.T) {
	job := drivertest.New(t, nil)
	job.Job.MaxTurns, job.Job.Schema = 20, []byte(`{"type":"object"}`)
	report := calls("write_file", `{"path":"late","content":"1"}`)
	report.Text = "Half is done."
	result, turns := drive(t, job, append(looks(19), says("Not JSON."), report)...)
	failedWith(t, result, "limit of 20 turns; narrow the task, or raise max_turns under [limits] in config.toml")
	if result.Summary != "Half is done." || turns != 21 || exists(job, "late") {
		t.Errorf("after %d turns: %+v", turns, result)
	}
	has(t, job.Conversation().System, "at most 20 turns")
	has(t, transcript(job), "You have 4 turns left", "turns left", "You have 1 turn left",
		"You have used all your turns", "tool failed: This call was not run")

	job = drivertest.New(t, nil)
	job.Job.MaxTurns = 3
	if result, turns := drive(t, job, append(looks(2), says("Just in time."))...); result.Status != jobs.Completed || turns != 3 {
		t.Errorf("after %d turns: %+v", turns, result)
	}
	events := job.Events()
	has(t, events[len(events)-1].Text, "check that it has finished")
}

func TestTheLimitOfTime(t *testing.T) {
	for perTurn, warning := range map[time.Duration]string{3 * time.Minute: "12 minutes left", 25 * time.Minute: "35 minutes left"} {
		job := drivertest.New(t, nil)
		job.Job.Timeout = time.Hour
		replies := looks(30)
		job.OnQuestion = func(jobs.Question) (jobs.Answer, error) {
			if job.TimeLeft() == 0 {
				return jobs.Answer{Message: new(says("Half is done."))}, nil
			}
			job.Spent, replies = job.Spent+perTurn, replies[1:]
			if job.TimeLeft() == 0 {
				return jobs.Answer{}, jobs.Errorf(jobs.CodeTimeout, "too late")
			}
			return jobs.Answer{Message: &replies[0]}, nil
		}
		result := Drive(t.Context(), job)
		if result.Status != jobs.Failed || result.Error.Code != jobs.CodeTimeout || result.Summary != "Half is done." {
			t.Errorf("result = %+v", result)
		}
		has(t, job.Conversation().System, "You have 60 minutes")
		has(t, transcript(job), warning, " left", "The time for this request is up")
	}
}

func TestEndlessCompactingEnds(t *testing.T) {
	job := drivertest.New(t, nil)
	job.OnQuestion = func(jobs.Question) (jobs.Answer, error) { return jobs.Answer{Compaction: &jobs.Compaction{}}, nil }
	failedWith(t, Drive(t.Context(), job), "context_window")
}
