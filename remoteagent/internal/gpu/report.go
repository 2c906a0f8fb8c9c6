package gpu

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// Report says who has the devices of a set, and who waits for them.
func (t *Table) Report(ctx context.Context, set Set) (jobs.GPUs, error) {
	report := jobs.GPUs{Devices: []jobs.GPU{}, Waiting: []jobs.GPUClaim{}, Most: len(set.Devices), Source: set.Source}
	var claims []claim
	err := t.guarded(ctx, func(all []claim) error {
		claims = all
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) { // no job has asked for any yet
		err = nil
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return c.orphan && !c.lingers() })
	for _, d := range set.Devices {
		shown := jobs.GPU{ID: d.ID, Name: d.name, UUID: d.UUID}
		if d.load.TotalMiB > 0 {
			shown.Load = &d.load
		}
		for _, c := range claims {
			if d.in(c.Has) {
				shown.Holder = &c.GPUClaim
			}
		}
		report.Devices = append(report.Devices, shown)
	}
	for _, c := range claims {
		if c.Has == nil && overlap(c.Wants, set.Devices) {
			report.Waiting = append(report.Waiting, c.GPUClaim)
		}
	}
	return report, err
}

func overlap(some, others []Device) bool {
	return slices.ContainsFunc(some, func(d Device) bool { return d.in(others) })
}
