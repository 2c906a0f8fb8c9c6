package supervisor

import (
	"fmt"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// Holdup implements Live.
func (r *Run) Holdup() snapshot.Holdup {
	if _, fault := r.group.options.Store.Fault(); fault != nil {
		return snapshot.Holdup{On: api.OnDisk, Detail: fault.Error()}
	}
	link, _ := r.link.State()
	if holdup := snapshot.OfLink(link); holdup.On != "" {
		return holdup
	}
	if awaited := r.keys.Awaited(); len(awaited) > 0 {
		return snapshot.Holdup{On: api.OnKey, Detail: r.askForKey(awaited[0])}
	}
	if open := r.questions.Open(); len(open) > 0 {
		return snapshot.Holdup{On: api.OnPermission, Detail: fmt.Sprintf("%s asks for the %s permission", open[0].Label, open[0].Action)}
	}
	return snapshot.Holdup{}
}

// askForKey tells the user how to bring the run a key, a proxy's login or a secret that it waits for.
func (r *Run) askForKey(service jobs.Endpoint) string {
	rec := r.record.current()
	if rec.Manifest.Handed {
		return fmt.Sprintf("%s does not have %s: `packetflow workflows hand-off %s --send-key` sends it",
			rec.Computer, service.KeyEnv, rec.ID)
	}
	if proxy := r.keys.Env().Get(service.KeyEnv); route.LacksLogin(proxy) {
		return fmt.Sprintf("the controller restarted without the login in %s: run any packetflow command where that is set to %s",
			service.KeyEnv, route.Shown(proxy))
	}
	if service.BaseURL == "" {
		return fmt.Sprintf("the controller restarted without the secret %s: run any packetflow command where it has the same value, "+
			"or give it another with `packetflow workflows resume %s --secret %[1]s`", service.KeyEnv, rec.ID)
	}
	return fmt.Sprintf("the controller restarted without %s: run any packetflow command where it is set, for %s",
		service.KeyEnv, service.BaseURL)
}

// noticeDelay spares the user a notice about a wait that ends at once, as when their laptop is there to send a key
// again.
const noticeDelay = 2 * time.Second

// watchHoldups wakes the run's watchers whenever what it waits for may have changed, and sends the user a notice
// once it has waited for noticeDelay. It returns when the run's own goroutine has.
func (r *Run) watchHoldups() {
	var on api.Waiting
	var due <-chan time.Time
	_, link := r.link.State()
	disk, _ := r.group.options.Store.Fault()
	r.changed.Fire()
	for {
		waits := r.waits.Next()
		if now := r.Holdup().On; now != on {
			on, due = now, time.After(noticeDelay)
		}
		select {
		case <-link:
			_, link = r.link.State()
		case <-disk:
			disk, _ = r.group.options.Store.Fault()
		case <-waits:
		case <-due:
			r.noticeHoldup()
		case <-r.exited:
			return
		}
		r.changed.Fire()
	}
}

// noticeHoldup sends the notice of a run that waits for a person, unless one is there to be asked.
func (r *Run) noticeHoldup() {
	state := snapshot.State{Run: r.record.current(), Holdup: r.Holdup()}
	attended := state.Holdup.On == api.OnPermission && r.questions.Attended() && !state.Manifest.Handed
	if state.Status == api.Running && notify.NeedsPerson(state.Holdup.On) && !attended {
		r.group.options.Outbox.Send(r.group.receivers(&state.Run), notify.Of(state))
	}
}
