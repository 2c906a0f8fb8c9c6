package host

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// obstacle tells whether a shell job's command seems to have failed for the place that it ran in.
func (j *job) obstacle(ctx context.Context, place task.Place, result jobs.Result) jobs.Obstacle {
	const cannotExecute = 126 // which a shell words as "Permission denied" too
	if j.spec.Driver != jobs.DriverShell || len(result.Commands) == 0 || result.Commands[0].Exit <= 0 {
		return jobs.Obstacle{}
	}
	command := result.Commands[0]
	if !place.Writable && j.Confined() && command.Exit != cannotExecute && sandbox.RefusedIn(place.Roots, command.Tail) {
		return jobs.Obstacle{ReadOnly: true}
	}
	output := command.Tail
	if result.Findings != nil {
		output = result.Findings.Excerpt + output
	}
	return j.host.Missed(ctx, place.Dir, output)
}
