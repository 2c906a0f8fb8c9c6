package loop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

// steered drives a job whose model is given each turn's number, and may have the user speak meanwhile.
func steered(t *testing.T, job *drivertest.Task, model func(turn int) jobs.Message) jobs.Result {
	turns := 0
	job.OnQuestion = func(jobs.Question) (jobs.Answer, error) {
		turns++
		return jobs.Answer{Message: new(model(turns))}, nil
	}
	return Drive(t.Context(), job)
}

func TestNoRemarkIsTakenThatNoTurnWouldRead(t *testing.T) {
	job := drivertest.New(t, nil)
	job.Job.MaxTurns = 2
	var receipts []jobs.Receipt
	result := steered(t, job, func(turn int) jobs.Message {
		receipts = append(receipts, job.Inbox().Put(jobs.Remark{ID: fmt.Sprint(turn), Text: fmt.Sprint("remark ", turn)}))
		return says(fmt.Sprint("answer ", turn))
	})
	receipts = append(receipts, job.Inbox().Put(jobs.Remark{ID: "late", Text: "remark 3"}))
	if result.Status != jobs.Completed || result.Summary != "answer 2" {
		t.Errorf("%+v", result)
	}
	if len(receipts) != 3 || !receipts[0].Taken || !strings.Contains(receipts[1].Refusal, "last turn") || receipts[2] != (jobs.Receipt{}) {
		t.Errorf("the receipts are %+v", receipts)
	}
	if got := transcript(job); !strings.HasSuffix(got, "user: remark 1\nassistant: answer 2\n") {
		t.Errorf("the transcript is:\n%s", got)
	}
}

func TestARemarkGivesALoopingModelAnotherChance(t *testing.T) {
	job := drivertest.New(t, nil)
	result := steered(t, job, func(turn int) jobs.Message {
		switch turn {
		case maxRepeats:
			job.Inbox().Put(jobs.Remark{ID: "1", Text: "look once more, and then answer"})
		case maxRepeats + 2:
			return says("done")
		}
		return calls("list_dir", `{}`)
	})
	if result.Status != jobs.Completed {
		t.Errorf("%+v", result)
	}
}

func TestARemarkInTheMiddleOfAnAnswerStartsItOver(t *testing.T) {
	job := drivertest.New(t, nil)
	result := steered(t, job, func(turn int) jobs.Message {
		if turn > 1 {
			return says("A short one.")
		}
		job.Inbox().Put(jobs.Remark{ID: "1", Text: "be brief"})
		return jobs.Message{Role: jobs.RoleAssistant, Text: "A long one, which", Cut: true}
	})
	if result.Summary != "A short one." {
		t.Errorf("%+v", result)
	}
}
