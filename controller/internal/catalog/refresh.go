package catalog

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

const (
	// patience is how long a look at a handed-off run waits for its deputy, before it
	// shows the copy. A computer that did not answer is then left alone for as long.
	patience = 5 * time.Second
	// recent is how old a copy may be and still count as current, while its deputy is being followed.
	recent = time.Second
)

// behind reports whether a deputy may know more of a run than this laptop does.
func behind(run store.Summary) bool {
	return run.Handover != nil && (run.Status != api.Cancelled || run.Handover.Stop)
}

// Glance brings the copy of a handed-off run up to date if its deputy answers
// soon, and asks the user nothing. It reports whether the copy is stale.
func (c *Catalog) Glance(ctx context.Context, user site.User, id string) (stale bool) {
	rec, err := c.Group.Record(id)
	if err != nil || !behind(rec.Summary) || (rec.Handover.Sending && rec.Status == api.Running) {
		return false
	}
	return c.briefly(ctx, user, rec.Manifest.Place.Computer, func(ctx context.Context) error {
		return c.Group.Refresh(ctx, id, recent, user.Env)
	}) != nil
}

var errNotAsked = errors.New("the computer is not asked now")

// briefly does work on a registered computer, if that can be reached soon with no prompt.
func (c *Catalog) briefly(ctx context.Context, user site.User, computer placement.Computer, work func(context.Context) error) error {
	link := c.Sites.Pool.Link(computer)
	state, _ := link.State()
	registered, err := c.Sites.Pool.Registry().Resolve(computer.Name)
	resting := time.Since(c.unanswered.Get(computer.Name)) < patience && state.Phase != placement.PhaseUp
	if err != nil || !registered.SameIdentity(computer) || resting || state.Phase == placement.PhaseNeedsLogin {
		return errNotAsked
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer link.Hold()()
	err = link.Connect(ctx, placement.Login{Env: user.Env, Notice: user.Notice})
	if err == nil {
		err = work(ctx)
	}
	if ctx.Err() != nil {
		c.unanswered.Put(computer.Name, time.Now())
	}
	return err
}

// Current is Glance for a command that needs the truth: it logs in if it must,
// and fails if the deputy cannot be asked.
func (c *Catalog) Current(ctx context.Context, user site.User, id string) error {
	rec, err := c.Group.Record(id)
	if err != nil || rec.Handover == nil {
		return err
	}
	s, err := c.Sites.Revisit(user, &rec.Manifest)
	if err != nil {
		return err
	}
	return s.Reach(ctx, site.InspectLimit, func(ctx context.Context) error { return c.Group.Refresh(ctx, id, 0, user.Env) })
}

// CurrentID resolves a run's name, and brings its copy up to date if it was handed off.
func (c *Catalog) CurrentID(ctx context.Context, user site.User, ref api.RunRef) (string, error) {
	id, err := c.RunID(user, ref)
	if err != nil {
		return "", err
	}
	return id, c.Current(ctx, user, id)
}

// Deputy asks a computer's deputy for its runs, and brings this laptop's copies of them up to date. It returns nil
// if the computer has no deputy. Call it within s.Reach.
func (c *Catalog) Deputy(ctx context.Context, s *site.Site) (*handoff.Listing, error) {
	if s.Computer.IsLocal() {
		return nil, nil
	}
	listing, err := c.Deputies.To(s.Computer).List(ctx)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	behind, err := c.Group.Import(listing, s.Computer)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, id := range behind {
		group.Go(func() error { return c.Group.Refresh(ctx, id, 0, s.User.Env) })
	}
	return &listing, group.Wait()
}

// sweepEvery is how often DeliverStops scans the store for one computer. For that long after an abandon, the run's
// stub goes on trying to deliver the stop by itself.
const sweepEvery = time.Hour

// DeliverStops tells a computer that has just answered of the handed-off runs that
// were abandoned while it could not be reached, and which it still drives.
func (c *Catalog) DeliverStops(ctx context.Context, user site.User, computer string) {
	if time.Since(c.swept.Get(computer)) < sweepEvery {
		return
	}
	c.swept.Put(computer, time.Now())
	abandoned, _ := c.Store.Recent("", 0, func(run store.Summary) bool { // any look at such a run delivers its stop too
		return run.Computer == computer && run.Status == api.Cancelled && behind(run)
	})
	for _, run := range abandoned {
		c.Glance(ctx, user, run.ID)
	}
}
