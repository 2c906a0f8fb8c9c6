package present

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs/printed"
)

// Summary is a job's summary for a person to read, which is yet to be cleaned.
// That of a command is its stdout as it came, with every state of a progress bar.
func Summary(job api.Job) string {
	if IsShell(job) {
		return printed.FoldBars(job.Summary)
	}
	return job.Summary
}
