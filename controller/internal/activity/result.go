package activity

import (
	"context"
	"encoding/json"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// vet turns the result that a computer reports into one that engines can rely on: it is bounded, any value fits
// the schema, and a job that did not complete has a cause.
func (j *job) vet(result jobs.Result) jobs.Result {
	s := j.task.Spec
	result.Summary = jobs.Clip(result.Summary, jobs.MaxSummary)
	result.Outputs = vetOutputs(result.Outputs, &j.rec)
	if j.rec.Role == api.Verifier && s.Driver == jobs.DriverShell && givesVerdict(result) {
		result.Status = jobs.Completed
	}
	if result.Status == jobs.Completed && s.Schema != nil {
		if s.Driver == jobs.DriverShell {
			result.Value = json.RawMessage(result.Summary)
		}
		if err := validate(s.Schema, string(result.Value)); err != nil {
			result.Status, result.Value, result.Error = jobs.Failed, nil, jobs.AsError(err)
		}
	}
	if err := unresolved(result.Change); err != nil && result.Status == jobs.Completed && !j.rec.MayLeaveConflicts {
		result.Status, result.Value, result.Error = jobs.Failed, nil, err
	}
	switch {
	case result.Status == jobs.Completed:
		result.Error = nil
	case !result.Status.Terminal() || result.Error == nil:
		return jobs.Failure(jobs.Errorf(jobs.CodeFailed, "protocol error: the job ended as %q with no cause", result.Status))
	case result.Status == jobs.Cancelled && jobs.CodeOf(context.Cause(j.stop)) == jobs.CodeMaxCost:
		result.Status, result.Error = jobs.Failed, jobs.AsError(context.Cause(j.stop))
	case result.Status == jobs.Cancelled && j.stop.Err() != nil:
		// The computer knows only that it was asked to; the reason is here.
		result.Error = jobs.Errorf(jobs.CodeCancelled, "%v", context.Cause(j.stop))
	}
	return result
}

// givesVerdict reports whether a shell verifier's non-zero exit means "fail",
// and not that it could not judge: 126 and 127 are a command that did not run,
// unless it lacked only a file that the work may write.
func givesVerdict(result jobs.Result) bool {
	if result.Error == nil || result.Error.Code != jobs.CodeExit || len(result.Commands) == 0 {
		return false
	}
	exit := result.Commands[len(result.Commands)-1].Exit
	return exit > 0 && exit != 126 && exit != 127 || result.Findings != nil && result.Findings.Missing != ""
}
