package jobs

import (
	"fmt"
	"strings"
	"time"
)

// MaxGPUs bounds what a workflow may ask for one job.
const MaxGPUs = 1024

// SeatQuestion stands for a job's wait for GPUs, in Answer.Question. An answer
// with an Error ends a job that still waits, and is ignored by one that has begun.
const SeatQuestion = 0

// GPUs are the devices that jobs may be given, and the jobs that wait for some.
type GPUs struct {
	Devices []GPU `json:"devices"`
	// Waiting is in the order of the queue.
	Waiting []GPUClaim `json:"waiting"`
	// Most is the most devices that one job can have.
	Most int `json:"most"`
	// Source says what decides which devices these are, or why there are none.
	Source string `json:"source"`
}

// GPU is one device.
type GPU struct {
	// ID is what a job that has the device finds in its variables.
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	UUID string `json:"uuid,omitempty"`
	// Node is set in an allocation of several.
	Node string `json:"node,omitempty"`
	// Load is nil if the driver does not tell it.
	Load *GPULoad `json:"load,omitempty"`
	// Holder is nil if no job has the device.
	Holder *GPUClaim `json:"holder"`
}

// Describe says what the device is, how much of it is in use, and who has it.
func (g GPU) Describe() string {
	var parts []string
	if g.Name != "" {
		parts = append(parts, g.Name)
	}
	if load := g.Load; load != nil {
		parts = append(parts, fmt.Sprintf("%d of %d MiB in use, %d%% busy", load.UsedMiB, load.TotalMiB, load.Percent))
	}
	holder := "not leased"
	if g.Holder != nil {
		holder = "leased to " + g.Holder.String()
	}
	return strings.Join(append(parts, holder), ", ")
}

// GPULoad is how much of a device is in use, by any program of any user.
type GPULoad struct {
	UsedMiB  int `json:"used_mib"`
	TotalMiB int `json:"total_mib"`
	Percent  int `json:"percent"`
}

// GPUClaim is a job that has had Count devices, or has waited for them, since a time.
type GPUClaim struct {
	Job   string    `json:"job"`
	Run   string    `json:"run"`
	Label string    `json:"label"`
	Count int       `json:"count"`
	Since time.Time `json:"since"`
}

func (c GPUClaim) String() string { return fmt.Sprintf("%q (%s of %s)", c.Label, c.Job, c.Run) }
