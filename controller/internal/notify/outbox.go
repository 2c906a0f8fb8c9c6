package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs/route"
)

const (
	// persistence is how long a receiver that is down is tried again.
	persistence          = time.Hour
	firstPause, maxPause = time.Second, time.Minute
)

// Receivers is where one run's notices go.
type Receivers struct {
	config.Notify
	// Hide names the variables that the command must not see.
	Hide []string
	// Route is the run's proxy and certificate authorities. OwnRoute says that those of this machine are used
	// instead.
	Route    config.Env
	OwnRoute bool
}

// For gives the receivers that this controller is to tell of a run. It calls the URL if it is driving the run, and
// runs the command if it is on the user's own machine. A conversation has none.
func For(m *manifest.Manifest, driving, usersOwn bool) (to Receivers) {
	if m.Settings == nil || m.TaskType != api.WorkflowParent {
		return to
	}
	set := m.Settings.Notify
	if driving {
		to.URL, to.Format = set.URL, set.Format
		to.Route, to.OwnRoute = m.Settings.Shell.Route, m.Handed
	}
	if usersOwn && set.Command != nil {
		to.Command, to.Hide = set.Command, m.Settings.JobEnv("", false, nil, m.SecretNames()...).Hide
	}
	return to
}

// Outbox delivers notices in the background, each at least once. It holds no run up.
type Outbox struct {
	db   *store.Store
	life context.Context
	// env is that of the user's latest command, for the notifier that it runs.
	env atomic.Pointer[config.Env]
	// logins has each proxy that a command has brought with its login, by its stored form.
	logins  memo.Map[string, string]
	tasks   sync.WaitGroup
	pending atomic.Int64
}

// NewOutbox works until life ends. What is undelivered then is left for the next controller.
func NewOutbox(life context.Context, db *store.Store) *Outbox {
	o := &Outbox{db: db, life: life}
	o.env.Store(new(config.Env))
	return o
}

// Offer gives the outbox a command's environment.
func (o *Outbox) Offer(env config.Env) {
	o.env.Store(&env)
	for _, name := range env.ProxyLogins().Names() {
		o.logins.Put(route.Storable(name, env.Get(name)), env.Get(name))
	}
}

// routeOf is the way to a notice's URL, with its proxy's login if a command has brought that.
func (o *Outbox) routeOf(n store.Notice) route.Route {
	if n.OwnRoute {
		return o.env.Load().Route()
	}
	return route.From(func(name string) string { return cmp.Or(o.logins.Get(n.Route.Get(name)), n.Route.Get(name)) })
}

// Recover delivers what the last controller could not.
func (o *Outbox) Recover() {
	stored, err := o.db.Notices()
	if err != nil {
		log.Printf("recovering notices: %v", err)
	}
	o.deliver(stored)
}

// Post adds a notice to b, so that it is stored together with the change that it tells of. Call send once b is
// stored.
func (o *Outbox) Post(b *store.Batch, to Receivers, notice Notice) (send func()) {
	var posted []store.Notice
	data, _ := json.Marshal(notice) // plain data always encodes
	for _, receiver := range []config.Notify{{URL: to.URL, Format: to.Format}, {Command: to.Command}} {
		if receiver.URL != "" || receiver.Command != nil {
			n := store.Notice{ID: rand.Text(), To: receiver, Hide: to.Hide, Text: notice.Text, JSON: data}
			n.Route, n.OwnRoute = to.Route, to.OwnRoute
			n.Until = time.Now().Add(persistence)
			b.Notice(&n)
			posted = append(posted, n)
		}
	}
	return func() { o.deliver(posted) }
}

// Send is Post for a notice that no other write goes with. It waits for no disk.
func (o *Outbox) Send(to Receivers, notice Notice) {
	var b store.Batch
	send := o.Post(&b, to, notice)
	o.db.Write(&b)
	send()
}

// Busy reports whether some notice is still being tried.
func (o *Outbox) Busy() bool { return o.pending.Load() > 0 }

// Wait returns once no delivery is under way. Call it after life has ended.
func (o *Outbox) Wait() { o.tasks.Wait() }

func (o *Outbox) deliver(notices []store.Notice) {
	for _, n := range notices {
		o.pending.Add(1)
		o.tasks.Go(func() {
			if !o.persist(n) {
				return
			}
			var b store.Batch
			b.DropNotice(n.ID)
			o.db.Write(&b).Hurry()
			o.pending.Add(-1)
		})
	}
}

// persist tries a notice until it is taken or given up. It reports false if the controller ends first.
func (o *Outbox) persist(n store.Notice) bool {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := attempt(o.life, n, *o.env.Load(), o.routeOf(n))
		switch {
		case err == nil:
			return true
		case o.life.Err() != nil:
			return false
		case errors.As(err, new(refusal)) || time.Now().Round(0).After(n.Until):
			log.Printf("the notice %q was not delivered: %v", n.Text, err)
			return true
		}
		select {
		case <-time.After(pause):
		case <-o.life.Done():
			return false
		}
	}
}
