package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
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

// GPUCount sums a computer's devices up, as in "4, 1 leased".
func GPUCount(gpus jobs.GPUs) string {
	leased := 0
	for _, device := range gpus.Devices {
		if device.Holder != nil {
			leased++
		}
	}
	if len(gpus.Devices) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d, %d leased", len(gpus.Devices), leased)
}

// GPUs lists a computer's devices with the jobs that have them, and then its queue. gpus may be nil.
func (s Style) GPUs(gpus *jobs.GPUs, now time.Time) string {
	if gpus == nil {
		return ""
	}
	since := func(claim jobs.GPUClaim) string { return s.Faint(Elapsed(claim.Since, time.Time{}, now)) }
	var devices, queue Table
	for _, device := range gpus.Devices {
		id, held := strings.TrimSpace(Line(device.Node)+" "+shortID(device.ID)), ""
		if device.Holder != nil {
			held = since(*device.Holder)
		}
		devices.Add(id, s.Join(Line(device.Describe()), held))
	}
	for _, claim := range gpus.Waiting {
		queue.Add(Count(claim.Count, "GPU"), s.Join(Line(claim.String()), since(claim)))
	}
	return s.Section("GPUs", devices.Text(0)) + s.Section("Waiting for GPUs", queue.Text(0))
}
