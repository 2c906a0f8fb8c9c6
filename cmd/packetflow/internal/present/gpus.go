package present

import (
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// JobGPUs names the devices that a job was given, as in "GPUs 0,1". It is empty for none.
func JobGPUs(job api.Job) string {
	if len(job.GPUs) == 0 {
		return ""
	}
	ids := make([]string, len(job.GPUs))
	for i, id := range job.GPUs {
		ids[i] = shortID(id)
	}
	return "GPU" + when(len(ids) > 1, "s") + " " + strings.Join(ids, ",")
}

// shortID cuts a UUID after its first group of digits, where CUDA still takes it.
func shortID(id string) string {
	const short, uuid = len("GPU-8932f937"), 40
	if len(id) == uuid {
		id = id[:short]
	}
	return Line(id)
}

// Awaited says what a queued job waits for, as in "waiting for 2 GPUs". It may be empty.
func Awaited(job api.Job) string {
	return when(job.WaitingFor != "", "waiting for "+Line(job.WaitingFor))
}
