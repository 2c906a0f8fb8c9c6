package move

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// ApplyRequest asks for a job's change in the local checkout.
type ApplyRequest struct {
	// Dir is the local project, and Root the run's root on the computer.
	Dir, Root string
	// Run and Job name the local branch. Job is empty for the shared worktree.
	Run, Job string
	Change   jobs.Change
	// Earlier are the changes of other runs that Change holds, oldest first.
	Earlier []Earlier
	// Markers writes conflicts into the files.
	Markers bool

	// ontoHead merges with HEAD, and leaves the working tree alone.
	ontoHead bool
}

// Earlier is the commit of a run that another has followed up on.
type Earlier struct{ Run, Commit string }

// Applied is the outcome of Apply. A conflict is an outcome and no error.
type Applied struct {
	// Branch is the local branch that holds the work.
	Branch string `json:"branch"`
	// Files are those that changed: none if the work was there already. With
	// Conflict they are those that conflict, and nothing has changed.
	Files    []string `json:"files"`
	Conflict bool     `json:"conflict"`
	// Marked and Markable are as in jobs.Merged, and Commit is the one that Branch.Commit made.
	Marked   []string `json:"marked,omitempty"`
	Markable bool     `json:"markable,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Notices  []string `json:"notices,omitempty"`
}

// Apply fetches a change to a local branch and merges it into the working
// tree. Uncommitted edits stay, and the index is not touched. Even when ctx
// ends, it returns only once the checkout has all of the change or none.
func Apply(ctx context.Context, here, there jobs.Host, req ApplyRequest) (Applied, error) {
	merged, err := mergeWhatIsNew(ctx, here, there, req)
	if err != nil {
		return Applied{}, err
	}
	applied := outcome(merged)
	if merged.Own && (merged.Conflict || len(merged.Marked) > 0) {
		return applied, nil // that branch is the only copy, so prune must keep it
	}
	applied.Notices = append(applied.Notices, markFetched(ctx, there, req)...)
	return applied, nil
}

func outcome(merged jobs.Merged) Applied {
	files := append([]string{}, merged.Files...) // never null in JSON
	return Applied{
		Branch: merged.Branch, Files: files, Conflict: merged.Conflict,
		Marked: merged.Marked, Markable: merged.Markable, Notices: merged.Notices,
	}
}

// mergeWhatIsNew leaves out the earlier runs' work that is here already, or a
// later edit of the same lines would conflict with it.
func mergeWhatIsNew(ctx context.Context, here, there jobs.Host, req ApplyRequest) (jobs.Merged, error) {
	var notices []string
	for _, earlier := range req.Earlier {
		if earlier.Commit == req.Change.Base {
			continue
		}
		part := req
		part.Change.Commit, part.Markers = earlier.Commit, false
		tried, err := merge(ctx, here, there, part, true)
		if err != nil {
			return jobs.Merged{}, err
		}
		if tried.Present {
			req.Change.Base = earlier.Commit
			notices = []string{"this checkout has the work of " + earlier.Run + " already, so only what came after it is applied"}
		}
	}
	merged, err := merge(ctx, here, there, req, false)
	merged.Notices = append(notices, merged.Notices...)
	return merged, err
}

// markFetched lets prune remove the work. A failure is only worth a notice.
func markFetched(ctx context.Context, there jobs.Host, req ApplyRequest) (notices []string) {
	for _, taken := range append(slices.Clip(req.Earlier), Earlier{req.Run, req.Change.Commit}) {
		if err := there.MarkFetched(ctx, taken.Run, taken.Commit); err != nil {
			notices = append(notices, "prune will still count this work as unfetched: "+err.Error())
		}
	}
	return notices
}

// merge brings a change here, and merges it. A trial only tells whether the checkout has it.
func merge(ctx context.Context, here, there jobs.Host, req ApplyRequest, trial bool) (merged jobs.Merged, err error) {
	have, err := common(ctx, here, there, req)
	if err != nil {
		return merged, err
	}
	wanted := jobs.Merge{
		Dir: req.Dir, Run: req.Run, Job: req.Job, Base: req.Change.Base, Commit: req.Change.Commit,
		Trial: trial, OntoHead: req.ontoHead, Markers: req.Markers,
	}
	pack := jobs.Pack{Dir: req.Root, Want: []string{wanted.Commit}, Base: wanted.Base, Have: have}
	_, err = transfer(ctx, there, pack, func(r io.Reader) (err error) {
		merged, err = here.Merge(ctx, wanted, r)
		return err
	})
	if err != nil && ctx.Err() != nil {
		awaitMerge(ctx, here, req.Dir)
	}
	return merged, err
}

// maxUndo bounds the wait for an interrupted Merge to put its files back.
const maxUndo = time.Minute

// awaitMerge returns once no Merge is under way in dir, whether or not ctx has ended.
func awaitMerge(ctx context.Context, here jobs.Host, dir string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxUndo)
	defer cancel()
	_, _ = here.Holds(ctx, jobs.Probe{Root: dir, Sample: true}) // only its waiting is wanted
}

// common lists commits that the checkout here has and the computer may have,
// the best to build on first. It reads none of the checkout's files.
func common(ctx context.Context, here, there jobs.Host, req ApplyRequest) ([]string, error) {
	history, err := here.Holds(ctx, jobs.Probe{Root: req.Dir, Sample: true})
	if err != nil {
		return nil, err
	}
	offered, err := there.Holds(ctx, jobs.Probe{Root: req.Root, Lines: [][]string{history}})
	if err != nil {
		return nil, err
	}
	var lines [][]string
	for _, id := range append(offered, req.Change.Base, req.Change.Commit) {
		lines = append(lines, []string{id})
	}
	have, err := here.Holds(ctx, jobs.Probe{Root: req.Dir, Lines: lines})
	if err == nil && len(have) == 0 && len(history) > 0 {
		err = jobs.Errorf(jobs.CodeInvalid,
			"%s shares no commit with %s on the computer: apply the change in a clone of that project, after `git fetch`",
			req.Dir, req.Root)
	}
	return have, err
}
