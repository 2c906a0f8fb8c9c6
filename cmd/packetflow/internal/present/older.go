package present

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
)

// OlderResults names the results that a run has kept from before its latest
// `resume --sync`, on one line. It is empty if there are none.
func OlderResults(run api.Run) string {
	const maxNamed = 6
	var names []string
	for _, job := range run.Jobs {
		if job.OlderFiles && job.Cached {
			names = append(names, JobName(job))
		}
	}
	if len(names) == 0 {
		return ""
	}
	more := when(len(names) > maxNamed, fmt.Sprintf(" and %d more", len(names)-maxNamed))
	return Count(len(names), "result") + " came from the older files: " + strings.Join(names[:min(len(names), maxNamed)], ", ") + more
}
