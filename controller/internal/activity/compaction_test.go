package activity

import (
	"testing"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestAJobGoesOnFromASummaryThatWasPaidFor(t *testing.T) {
	compaction := &jobs.Compaction{Messages: []jobs.Message{{Role: jobs.RoleUser, Text: "digest", Aside: true}}}
	asked := jobs.Event{Seq: 1, Question: &jobs.Question{Kind: jobs.AskModel}}
	for name, transcript := range map[string]store.Transcript{
		"journalled":  {Events: []jobs.Event{asked, {Seq: 2, Answered: 1}, {Seq: 3, Compaction: compaction}}},
		"never heard": {Events: []jobs.Event{asked}, Answers: []jobs.Answer{{Question: 1, Compaction: compaction}}},
	} {
		h := newHistory(t)
		transcript.Task.Spec = jobs.Spec{ID: "j", History: says("long")}
		var b store.Batch
		b.Transcript(&transcript)
		h.must(h.db.Try(&b))
		past, err := Recall(h.db, store.Job{ID: "j", Status: jobs.Lost})
		if err != nil || len(past.Messages) != 1 || past.Messages[0].Text != "digest" {
			t.Errorf("%s: got %+v and %v", name, past.Messages, err)
		}
	}
}
