package present

import "github.com/packetflow/packetflow/controller/api"

// CanContinue reports whether `workflows continue` can go on from a job, once its run has ended.
func CanContinue(job api.Job) bool {
	started := !job.Started.IsZero() || job.Cached
	return started && job.Status.Terminal() && job.Role == api.Work && !IsShell(job) && job.TaskType != api.SubagentChild
}
