package present

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// FromOlderFiles marks a result that the run has kept from before its latest `resume --sync`. It is empty for any other job.
func FromOlderFiles(job api.Job) string { return when(job.OlderFiles && job.Cached, "older files") }

// olderResults names the results that a run has kept from before its latest
// `resume --sync`, on one line. It is empty if there are none.
func olderResults(run api.Run) string {
	const maxNamed = 6
	var names []string
	for _, job := range run.Jobs {
		if FromOlderFiles(job) != "" {
			names = append(names, JobName(job))
		}
	}
	if len(names) == 0 {
		return ""
	}
	more := when(len(names) > maxNamed, fmt.Sprintf(" and %d more", len(names)-maxNamed))
	return Count(len(names), "result") + " came from the older files: " + strings.Join(names[:min(len(names), maxNamed)], ", ") + more
}
