package activity

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// talker is a computer whose job says its prompt, gets the replies, and ends with err.
type talker struct {
	jobs.Host
	replies []jobs.Message
	err     *jobs.Error
	got     jobs.Spec
}

func (*talker) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{Store: "store"}, nil }

func (c *talker) Follow(_ context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	c.got = *req.Spec
	events := []jobs.Event{{Message: &jobs.Message{Role: jobs.RoleUser, Text: c.got.Prompt}}}
	for _, reply := range c.replies {
		events = append(events, jobs.Event{Message: &reply}, jobs.Event{Usage: &jobs.Usage{Requests: 1, Input: 10}})
	}
	result := jobs.Result{Status: jobs.Completed}
	if c.err != nil {
		result = jobs.Failure(c.err)
	}
	if result.Status != jobs.Lost {
		result.Change = &jobs.Change{Base: "base", Commit: "commit of " + req.Job}
	}
	events = append(events, jobs.Event{Result: &result})
	for i := range events {
		events[i].Seq = uint64(i + 1)
	}
	return yield(events)
}

// told is the texts that the job's model got, with the start of each.
func (c *talker) told() string {
	var texts []string
	for _, m := range c.got.History {
		texts = append(texts, fmt.Sprintf("%.8s", m.Text))
	}
	return strings.Join(append(texts, fmt.Sprintf("%.8s", c.got.Prompt)), "|")
}

func says(text string, calls ...jobs.ToolCall) []jobs.Message {
	return []jobs.Message{{Role: jobs.RoleAssistant, Text: text, Calls: calls}}
}

func asking(prompt, model string) Call {
	return Call{
		Path: "step", Choice: config.Choice{Driver: jobs.DriverModel, Model: jobs.Model{Provider: "p", Name: model}},
		Spec: jobs.Spec{Prompt: prompt, Workspace: jobs.Workspace{Mode: jobs.ModeWorktree}}, Asked: Asked{Prompt: prompt},
	}
}

// call makes one call in an epoch of the run r, and returns the run's last job.
func (h history) call(epoch int, call Call, box *talker) (store.Job, store.Stats) {
	h.Helper()
	stored, err := h.db.Jobs("r")
	h.must(err)
	slots, ctx := &manager.Manager{}, h.Context()
	slots.SetLimit(1)
	set := Open(Options{
		Owner: owner{m: manifest.Manifest{Run: "r", Settings: config.Defaults("")}}, Lifetime: Lifetime{ctx, ctx, ctx}, Epoch: epoch,
		Store: h.db, Stored: stored, Host: box, Manager: slots,
		Keys: &Keys{}, Changed: &Signal{}, Background: func(func(context.Context)) {},
	})
	pending, err := set.Start(call)
	h.must(err)
	_, _ = pending.Wait() // some of these pause the run
	all, _ := set.Since(0)
	return all[len(all)-1], set.Stats(nil)
}

func (h history) same(what, got, want string) {
	h.Helper()
	if got != want {
		h.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestAChainOfJobsHasOneConversation(t *testing.T) {
	h := newHistory(t)
	last, _ := h.call(0, asking("task", "m"), &talker{replies: says("one")})
	goOn := func(prompt, reply string) *talker {
		next, box := asking(prompt, "m"), &talker{replies: says(reply)}
		next.Continues, next.Anew = last.ID, "anew"
		from := last.ID
		last, _ = h.call(0, next, box)
		h.same("the files", box.got.Continues.Commit, "commit of "+from)
		return box
	}
	goOn("more", "two")
	h.same("the third job", goOn("last", "three").told(), "task|one|more|two|last")

	var ended store.Batch
	ended.Run(&store.Run{Summary: store.Summary{ID: "r"}})
	ended.Manifest(&manifest.Manifest{Run: "r"})
	h.must(h.db.Try(&ended))
	h.must(h.db.Expire(h.Context(), time.Now()))
	h.same("a job after the transcripts have expired", goOn("late", "four").told(), "anew")
}

func TestWhichFailuresAResumeGoesOnFrom(t *testing.T) {
	const goesOn, filesOnly, fromNothing = "task|one|This job", "task\n\nAn", "task"
	failed := jobs.Errorf(jobs.CodeFailed, "no")
	slower := asking("task", "m")
	slower.Asked.Timeout, slower.Asked.MaxTurns = time.Hour, 500
	for name, test := range map[string]struct {
		err *jobs.Error
		// then are the ends of further attempts, which get no reply.
		then []*jobs.Error
		call Call
		want string
	}{
		"a spent quota":             {jobs.Errorf(jobs.CodeQuota, "no"), nil, asking("task", "m"), goesOn},
		"a sibling's failure":       {jobs.Errorf(jobs.CodeCancelled, "no"), nil, asking("task", "m"), goesOn},
		"an outage that lasts":      {failed, []*jobs.Error{failed, failed}, asking("task", "m"), goesOn},
		"a refused request":         {failed.With(jobs.Refused), nil, asking("task", "m"), goesOn},
		"one that is refused again": {failed.With(jobs.Refused), []*jobs.Error{failed.With(jobs.Refused)}, asking("task", "m"), filesOnly},
		"a loop":                    {failed.With(jobs.Stuck), nil, asking("task", "m"), filesOnly},
		"a loop, and another model": {failed.With(jobs.Stuck), nil, asking("task", "other"), goesOn},
		"higher limits":             {jobs.Errorf(jobs.CodeTimeout, "no"), nil, slower, goesOn},
		"a changed prompt":          {failed, nil, asking("task, and more", "m"), "task, an"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			first, _ := h.call(0, asking("task", "m"), &talker{replies: says("one"), err: test.err})
			for i, err := range test.then {
				h.call(1+i, asking("task", "m"), &talker{err: err})
			}
			box := &talker{replies: says("two")}
			last, stats := h.call(9, test.call, box)
			h.same("the conversation", box.told(), test.want)
			if test.call.Asked.Prompt == "task" {
				h.same("it goes on from", last.Continues+" "+box.got.Continues.Commit, first.ID+" commit of "+first.ID)
				h.same("tokens used and spent", fmt.Sprint(stats.Usage.Total(), stats.Spent), "20 20")
			} else if box.got.Continues != nil {
				t.Errorf("it has the files of another task: %+v", box.got.Continues)
			}
		})
	}
	h := newHistory(t)
	h.call(0, asking("task", "m"), &talker{err: failed})
	box := &talker{}
	h.call(1, asking("task", "m"), box)
	h.same("after a job that got no reply", box.told(), fromNothing)
}

func TestAnotherModelKeepsTheAttemptThatAnUnfinishedJobWentOnFrom(t *testing.T) {
	h := newHistory(t)
	first, _ := h.call(0, asking("task", "m"), &talker{replies: says("one")})
	retry := asking("mend", "m")
	retry.Path, retry.Continues = "retry", first.ID
	h.call(0, retry, &talker{replies: says("two"), err: jobs.Errorf(jobs.CodeQuota, "no")})

	box := &talker{}
	h.call(1, asking("task", "other"), box)
	h.same("the first attempt is asked again", box.told(), "")
	retry.Choice.Model.Name = "other"
	h.call(1, retry, box)
	h.same("the retry", box.told(), "task|one|mend|two|This job")
}

func TestALostJobsModelIsToldWhichCallIsUnknown(t *testing.T) {
	h := newHistory(t)
	replies := append(says("one", jobs.ToolCall{ID: "a", Name: "glob"}, jobs.ToolCall{ID: "b", Name: "shell", Arguments: "make deploy"}),
		jobs.Message{Role: jobs.RoleTool, CallID: "a", Text: "found"})
	h.call(0, asking("task", "m"), &talker{replies: replies, err: jobs.Errorf(jobs.CodeLost, "no")})
	box := &talker{}
	h.call(1, asking("task", "m"), box)
	h.same("the conversation", box.told(), "task|one|found|The job |This job")
	_, unknown, _ := strings.Cut(box.got.Prompt, "before you repeat it:")
	h.same("the unknown calls", unknown, "\n- shell make deploy")
	h.same("its files are unsaved", fmt.Sprint(box.got.Continues.Unsaved), "true")
}

func TestAReplyThatALostJobNeverHeardIsKept(t *testing.T) {
	h := newHistory(t)
	var b store.Batch
	b.Transcript(&store.Transcript{
		Task:    store.Task{Spec: jobs.Spec{ID: "j", History: []jobs.Message{{Role: jobs.RoleUser, Text: "task"}}}},
		Events:  []jobs.Event{{Seq: 1, Question: &jobs.Question{Kind: jobs.AskModel}}},
		Answers: []jobs.Answer{{Question: 1, Message: &says("paid for")[0]}},
	})
	h.must(h.db.Try(&b))
	past, err := Recall(h.db, store.Job{ID: "j", Status: jobs.Lost})
	h.must(err)
	h.same("the last message", past.Messages[len(past.Messages)-1].Text, "paid for")
}

func TestALargeHistoryLosesItsOldestOutput(t *testing.T) {
	output := jobs.Message{Role: jobs.RoleTool, Text: strings.Repeat("<", 1000)} // six bytes each, as JSON
	kept := within(7000, []jobs.Message{{Role: jobs.RoleUser, Text: "task"}, output, output})
	if len(kept) != 3 || kept[0].Text != "task" || kept[1].Text != jobs.OutputDropped || kept[2].Text != output.Text {
		t.Errorf("it kept %.80v", kept)
	}
	if kept := within(500, says(output.Text)); kept != nil {
		t.Errorf("it kept a reply that does not fit: %.80v", kept)
	}
}
