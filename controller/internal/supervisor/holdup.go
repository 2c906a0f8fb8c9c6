package supervisor

import (
	"fmt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/placement"
)

// Holdup is what a running run waits for, apart from its own work. On is empty for nothing.
type Holdup struct {
	On api.Waiting
	// Detail says more, in words for the user.
	Detail string
}

// Holdup is what holds the run up now.
func (r *Run) Holdup() Holdup {
	if _, fault := r.group.options.Store.Fault(); fault != nil {
		return Holdup{api.OnDisk, fault.Error()}
	}
	switch link, _ := r.link.State(); link.Phase {
	case placement.PhaseConnecting, placement.PhaseReconnecting:
		return Holdup{api.OnLink, link.Detail}
	case placement.PhaseNeedsLogin:
		return Holdup{api.OnLogin, link.Detail}
	case placement.PhaseQueued:
		return Holdup{api.OnAllocation, link.Detail}
	case placement.PhaseIdle, placement.PhaseUp:
	}
	if awaited := r.keys.Awaited(); len(awaited) > 0 {
		return Holdup{api.OnKey, fmt.Sprintf(
			"the controller restarted without %s: run any packetflow command where it is set, for %s", awaited[0].KeyEnv, awaited[0].BaseURL)}
	}
	if open := r.questions.Open(); len(open) > 0 {
		return Holdup{api.OnPermission, fmt.Sprintf("%s asks for the %s permission", open[0].Label, open[0].Action)}
	}
	return Holdup{}
}

// watchHoldups tells the run's watchers when its link or the disk changes, until it is done.
func (r *Run) watchHoldups() {
	for {
		_, link := r.link.State()
		disk, _ := r.group.options.Store.Fault()
		r.changed.Fire()
		select {
		case <-link:
		case <-disk:
		case <-r.done:
			return
		}
	}
}
