package plan

import (
	"context"
	"fmt"

	"github.com/packetflow/packetflow/jobs"
)

// mostGPUs is the greatest number of GPUs that a step or verifier asks for, and which one that is.
func (d *draft) mostGPUs() (most int, asker string) {
	for _, step := range d.outline.Steps {
		if step.GPUs > most {
			most, asker = step.GPUs, fmt.Sprintf("step %q", step.Name)
		}
		if step.VerifierGPUs > most {
			most, asker = step.VerifierGPUs, fmt.Sprintf("the verifier of step %q", step.Name)
		}
	}
	return most, asker
}

// checkGPUs refuses a run with a job that would wait for ever. A login host
// cannot tell what a node will have, so there the job itself finds out.
func (d *draft) checkGPUs(ctx context.Context) error {
	most, asker := d.mostGPUs()
	if most == 0 || d.site.OnLoginHost && d.site.Computer.Slurm != "" {
		return nil
	}
	report, err := d.site.Inspect(ctx, jobs.Query{GPUs: true})
	if err != nil || report.GPUs == nil || most <= report.GPUs.Most {
		return err
	}
	name := d.site.Computer.Name
	return jobs.Errorf(jobs.CodeInvalid, "%s has gpus = %d, and a job on %s can have %d (%s): lower it, or choose another computer",
		asker, most, name, report.GPUs.Most, jobs.Clip(report.GPUs.Source, 1<<10))
}
