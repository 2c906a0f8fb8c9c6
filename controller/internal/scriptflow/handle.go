package scriptflow

import (
	"encoding/json"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
)

// handle is what agent() gives with detail: true. Only its id is read when it
// comes back, so it may have been copied, or have gone through JSON.
type handle struct {
	ID     string          `json:"id"`
	Text   string          `json:"text"`
	Value  json.RawMessage `json:"value"`
	Change *change         `json:"change"`
	// Outputs lists the first of them, if there are many.
	Outputs []jobs.Output `json:"outputs"`
}

// handleJob is the job behind a handle.
type handleJob struct {
	activity.Outcome
	mode jobs.Mode
}

// handOut gives the handle of a completed job, and from now on takes it back.
func (f *flow) handOut(outcome activity.Outcome, mode jobs.Mode) (json.RawMessage, error) {
	f.mu.Lock()
	f.handles[outcome.Job] = handleJob{outcome, mode}
	f.mu.Unlock()
	return json.Marshal(handle{
		ID: outcome.Job, Text: outcome.Summary, Value: outcome.Value,
		Change: describeChange(outcome.Change), Outputs: listed(outcome.Outputs),
	})
}

// changesOf returns the jobs behind a handle or an array of them, each of which
// has a change, or with orOutputs may have only outputs. name is what the script gave them as.
func (f *flow) changesOf(name string, given json.RawMessage, orOutputs bool) ([]activity.Outcome, error) {
	var list []json.RawMessage
	if json.Unmarshal(given, &list) != nil || list == nil {
		work, err := f.changeOf(name, given, orOutputs)
		return []activity.Outcome{work}, err
	}
	if len(list) == 0 {
		return nil, refusef(kindInvalid, "%s is an empty array, so there is no change: test its length first", name)
	}
	all := make([]activity.Outcome, len(list))
	for i, item := range list {
		var err error
		all[i], err = f.changeOf(fmt.Sprintf("%s[%d]", name, i), item, orOutputs)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (f *flow) changeOf(name string, given json.RawMessage, orOutputs bool) (activity.Outcome, error) {
	id := idOf(given)
	f.mu.Lock()
	job, known := f.handles[id]
	f.mu.Unlock()
	var fault string
	switch {
	case string(given) == "null":
		fault = "is null, which is what a failed call or branch gives: leave those out, as with filter(Boolean)"
	case id == "":
		fault = "must be a handle, which agent() gives with detail: true, and is " + shown(given)
	case !known:
		fault = fmt.Sprintf("has the id %.80q, and agent() has given no such handle in this run: one from another run has no use here", id)
	case orOutputs && job.Outputs != nil:
		return job.Outcome, nil
	case job.mode == jobs.ModeSharedWrite:
		fault = fmt.Sprintf(`has no change, since %q worked in the shared worktree: give that call isolation: "worktree"`, job.Label)
	case job.mode != jobs.ModeWorktree:
		fault = fmt.Sprintf(`has no change, since %q could not write: give that call isolation: "worktree"`, job.Label)
	case !changesFiles(job.Change):
		fault = fmt.Sprintf("has no change, since %q changed no file: leave out the handles whose change is null", job.Label)
	default:
		return job.Outcome, nil
	}
	return activity.Outcome{}, refusef(kindInvalid, "%s %s", name, fault)
}

// idOf is the id of an object that a script passes back. It is empty for any other value.
func idOf(value json.RawMessage) string {
	var object struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(value, &object)
	return object.ID
}
