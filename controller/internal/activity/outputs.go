package activity

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxEarlier bounds the lost attempts among which a computer looks for the last outputs.
const maxEarlier = 8

// Inputs is a list of outputs, fit for the Spec of any number of calls. It is nil if the list is empty.
func Inputs(list []jobs.Input) *jobs.Inputs {
	if len(list) == 0 {
		return nil
	}
	return &jobs.Inputs{Key: keyOf(list), List: list}
}

func keyOf(list []jobs.Input) string {
	sum := sha256.New()
	for _, input := range list {
		fmt.Fprintf(sum, "%q %s\n", input.Path, input.Job)
	}
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}

// withInputs gives a call its own copy of its inputs, which are other jobs' outputs, and adds the outputs that it
// judges. Its hash then covers the jobs that made them. The hash of a call with no inputs or outputs stays as it
// was before those existed.
func withInputs(m *manifest.Manifest, call Call) Call {
	if len(call.Spec.Outputs) > 0 {
		call.Salt += fmt.Sprintf("\x00outputs %q", call.Spec.Outputs)
	}
	var in jobs.Inputs
	if call.Spec.Inputs != nil {
		in = *call.Spec.Inputs
	} else if m.FollowUp != nil && m.FollowUp.Inputs != nil {
		in = *m.FollowUp.Inputs
	}
	in.Run, in.Judged = cmp.Or(in.Run, m.Run), nil
	for _, work := range call.Judges {
		if work.Outputs != nil && work.Folder != "" {
			in.Judged = append(in.Judged, work.Outputs.At(work.Folder))
		}
	}
	if in.Key != "" || in.Judged != nil {
		call.Spec.Inputs = &in
		call.Salt += "\x00inputs " + in.Key + " " + keyOf(in.Judged)
	}
	return call
}

// ownFolder is where a TOML step's job has its outputs, as the rest of its workflow sees them.
func ownFolder(p store.Position) string {
	if p.Nested == "" {
		return p.Folder
	}
	_, folder, _ := strings.Cut(p.Folder, "/")
	return folder
}

// lineage is the same for the jobs of one step and item, or of one call of a script,
// even if what they were asked has changed between resumes.
type lineage [2]string

func lineageOf(p store.Position) lineage {
	if p.Folder != "" {
		return lineage{p.Folder, p.Nested}
	}
	return lineage{p.CallPath, p.Label}
}

// earlierOutputs lists where the attempts before j may have left outputs, the latest first. The caller holds the lock.
func (j *job) earlierOutputs() (earlier []jobs.Input) {
	var before []store.Job
	for _, other := range j.set.lineages[lineageOf(j.rec.Position)] {
		before = append(before, other.rec)
	}
	if j.succession != nil {
		before = append(before, j.succession.from)
	}
	for _, rec := range slices.Backward(before) {
		if rec.Result != nil && rec.Result.Outputs != nil {
			return append(earlier, rec.Result.Outputs.At(""))
		}
		if rec.Status == jobs.Lost && len(earlier) < maxEarlier {
			earlier = append(earlier, jobs.Input{Run: rec.Run, Job: rec.ID})
		}
	}
	return earlier
}

// noteInputs remembers that the computer has built the folder of a job's inputs, as it has once the job starts.
// The caller holds the lock.
func (j *job) noteInputs(e jobs.Event) {
	if in := j.task.Spec.Inputs; in != nil && e.Kind == jobs.EventStarted {
		j.set.laidOut[in.Key] = true
	}
}

// shortenInputs leaves only the key of a list of inputs that the computer has already. Otherwise a thousand jobs
// would each store and send a thousand names. The spec that is sent points to the same Inputs, and so is shortened
// too. The caller holds the lock.
func (j *job) shortenInputs() {
	if in := j.task.Spec.Inputs; in != nil && j.set.laidOut[in.Key] {
		in.List = nil
	}
}

// vetOutputs bounds what a computer says of a job's outputs, and marks them as that job's.
func vetOutputs(said *jobs.Outputs, rec *store.Job) *jobs.Outputs {
	if said == nil || said.Count <= 0 {
		return nil
	}
	vetted := jobs.Outputs{Run: rec.Run, Job: rec.ID}
	for _, file := range said.Files {
		vetted.Add(file)
	}
	vetted.Count, vetted.Bytes = max(said.Count, vetted.Count), max(said.Bytes, 0)
	return &vetted
}
