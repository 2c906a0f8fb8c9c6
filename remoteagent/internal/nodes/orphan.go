package nodes

import (
	"os"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs/hostlist"
)

const (
	// orphanTime is well past the five minutes in which Slurm usually finds that a node is down.
	orphanTime = 30 * time.Minute
	orphanPoll = 30 * time.Second
)

// ReleaseIfHeadless cancels the allocation if Slurm takes its first node away. Slurm
// would keep the rest until the time limit, and no controller may be there to see it.
// A worker that has lost its leader cannot tell by itself which of the two was cut off.
func ReleaseIfHeadless(srun string) error {
	id := os.Getenv("SLURM_JOB_ID")
	for began, pause := time.Now(), time.Second; time.Since(began) < orphanTime; pause = min(2*pause, orphanPoll) {
		time.Sleep(pause)
		out, _ := slurmCommand(srun, "squeue", "--jobs="+id, "--noheader", "--format=nodes|%B|%N|").Output()
		_, row, _ := strings.Cut(string(out), "nodes|")
		if fields := strings.Split(row, "|"); len(fields) > 2 && hostlist.Lacks(fields[1], fields[0]) {
			_ = slurmCommand(srun, "scancel", id).Run() // which ends this process too, if it works
		}
	}
	return ErrLeaderLost
}
