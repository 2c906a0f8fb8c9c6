package host

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// brief tells the job's model the news of its folder, and the user which job this one goes on from.
func (j *job) brief(news []string) {
	spec := &j.spec
	if len(news) > 0 && spec.Driver != jobs.DriverShell {
		spec.Prompt += "\n\n" + strings.Join(news, " ")
	}
	switch earlier := spec.Continues; {
	case earlier == nil:
	case earlier.Remembers || spec.Driver == jobs.DriverShell:
		j.notice("goes on from " + earlier.Job)
	default:
		j.notice("goes on from " + earlier.Job + ", in a new conversation")
	}
}
