package codingagent_test

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// interrupted is a step during which the user says something, and the link repeats it.
func (t *trial) interrupted(text string, reply step) step {
	return func(r model.Request) model.Reply {
		for range 2 {
			receipt, err := t.Host.(jobs.Steerer).Steer(t.Context(), t.spec.ID, jobs.Remark{ID: text, Text: text})
			if want := (jobs.Receipt{Taken: true, AfterAnswer: t.driver == jobs.DriverACP}); err != nil || receipt != want {
				t.Errorf("%s: %+v, %v", text, receipt, err)
			}
		}
		return reply(r)
	}
}

// heardOnce checks that a remark stands once in a request, and once in the transcript.
func (t *trial) heardOnce(request int, text string) {
	t.Helper()
	t.equal(text+" in the request", strings.Count(string(t.request(request).Body), text), 1)
	count := 0
	for _, m := range t.conversation().Messages {
		if m.Role == jobs.RoleUser && m.Text == text && m.Remark == text {
			count++
		}
	}
	t.equal(text+" in the transcript", count, 1)
}

func remarks(t *trial) {
	t.run(t.interrupted("THE-FIRST", runs("sleep 0.3")), t.interrupted("THE-SECOND", says("Early.")), says("Late."))
	t.ends(jobs.Completed, "")
	t.equal("summary", t.result.Summary, "Late.")
	shape := "user assistant tool assistant user user user assistant"
	if t.driver != jobs.DriverACP {
		shape = "user assistant tool user assistant user user assistant"
		t.heardOnce(2, "THE-FIRST")
	}
	t.equal("conversation", t.shape(), shape)
	t.heardOnce(3, "THE-FIRST")
	t.heardOnce(3, "THE-SECOND")
	t.has("the last request", string(t.request(3).Body), "give your whole answer again")
}

func remarkAndSchema(t *trial) {
	t.spec.Schema = []byte(`{"type":"array"}`)
	t.run(t.interrupted("THE-REMARK", t.submits(`["early"]`)), func(r model.Request) model.Reply {
		if !strings.Contains(string(r.Body), "THE-REMARK") {
			return model.Reply{Text: "Submitted."} // the call was over before Codex had the remark
		}
		return t.submits(`["late"]`)(r)
	})
	t.ends(jobs.Completed, "")
	t.equal("value", string(t.result.Value), `["late"]`)
	t.heardOnce(len(t.requests), "THE-REMARK")
}

// longRemark is more than Claude passes on with the results of its calls.
func longRemark(t *trial) {
	text := strings.Repeat("long ", 2000)
	t.run(func(r model.Request) model.Reply {
		receipt, err := t.Host.(jobs.Steerer).Steer(t.Context(), t.spec.ID, jobs.Remark{ID: text, Text: text})
		if err != nil || !receipt.AfterAnswer {
			t.Errorf("%+v, %v", receipt, err)
		}
		return runs("true")(r)
	}, says("Early."), says("Late."))
	t.equal("summary", t.result.Summary, "Late.")
	t.equal("the remark in the last request", strings.Contains(string(t.request(3).Body), strings.TrimSpace(text)), true)
}
