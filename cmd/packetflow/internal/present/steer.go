package present

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Listens reports whether a job could read a message from the user.
func Listens(job api.Job) bool { return job.Status == jobs.Running && !IsShell(job) }

// Told says what a job does with a message that it has taken. It follows the job's name.
func Told(told api.Told) string {
	switch {
	case told.Status.Terminal():
		return "read the message before it ended"
	case told.AfterAnswer:
		return "reads the message once it has answered, since its agent takes none sooner"
	}
	return "reads the message at its next turn"
}

// CanContinue reports whether `workflows continue` can go on from a job, once its run has ended.
func CanContinue(job api.Job) bool {
	started := !job.Started.IsZero() || job.Cached
	return started && job.Status.Terminal() && job.Role == api.Work && !IsShell(job) && job.TaskType != api.SubagentChild
}
