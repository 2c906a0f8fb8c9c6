package host

import (
	"cmp"
	"os"

	"github.com/packetflow/packetflow/jobs"
)

// node is this machine's name in a Slurm allocation, or else its host name.
func (h *Host) node() string { return cmp.Or(os.Getenv("SLURMD_NODENAME"), h.self.Host) }

func (j *job) seat() *jobs.Seat { return &jobs.Seat{Node: j.host.node(), GPUs: j.gpus} }
