package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// handOff is what a draft needs for a run that the computer's deputy is to drive.
type handOff struct {
	store.Handover
	// sendKeys lets the keys that the run needs go there. Otherwise only those go
	// that Handover.Keys names already.
	sendKeys bool
}

// decideHandOff settles who drives the run, by the request and else by the
// computer's settings. A run that has been handed off stays so.
func (d *draft) decideHandOff(wanted, sendKey *bool) error {
	s := d.site
	set := s.Settings.Computers[s.Computer.Name]
	var earlier *store.Handover
	if run := d.claim.Earlier; run != nil {
		earlier = run.Handover
		set.HandOff = earlier != nil // a resume stays where the run is, whatever the setting says now
	}
	d.m.Handed = *cmp.Or(wanted, &set.HandOff)
	d.m.Services = nil
	switch asked := sendKey != nil && *sendKey; {
	case !d.m.Handed && earlier != nil:
		return jobs.Errorf(jobs.CodeInvalid,
			"run %s was handed off, and stays with %s%s", d.m.Run, s.Computer.Name,
			advice.Offer("To start a new one with its results", advice.ReusingHere(&d.claim.Earlier.Manifest)))
	case !d.m.Handed && asked:
		return jobs.Errorf(jobs.CodeInvalid, "--send-key is for a run that is handed off: add --hand-off, or leave it out")
	case !d.m.Handed:
		return nil
	case s.Computer.IsLocal():
		return jobs.Errorf(jobs.CodeInvalid, "a run is handed off to another computer, and this one is local: name one with --computer")
	}
	s.OnLoginHost = true
	d.handOff = &handOff{sendKeys: *cmp.Or(sendKey, &set.SendKey)}
	if earlier != nil {
		d.handOff.Handover = store.Handover{Deputy: earlier.Deputy, Known: true, Seen: earlier.Seen}
		if sendKey == nil {
			d.handOff.Keys = earlier.Keys
		}
	}
	return nil
}

// packUp adds to the manifest the files and models that the run would otherwise look up on this machine as it
// goes. It then has the deputy check that it could drive the run. choices are the models that the run is known to
// use.
func (d *draft) packUp(ctx context.Context, choices []config.Choice) (err error) {
	s, m := d.site, &d.m
	if d.outline.StaysHome {
		return jobs.Errorf(jobs.CodeInvalid, "%s needs this machine to its end, and cannot be handed off", m.Run)
	}
	if d.outline.LooksUp {
		m.Found, err = d.scopes().Bundle(m)
		if err != nil {
			return err
		}
		likely, err := d.likelyModels(ctx)
		if err != nil {
			return err
		}
		choices = slices.Concat(choices, likely)
	}
	if err := d.foreseeTools(); err != nil {
		return err
	}
	m.Services = nil
	for _, choice := range choices {
		same := func(other config.Choice) bool { return other.Model.Provider == choice.Model.Provider }
		if choice.Gateway != nil && !slices.ContainsFunc(m.Services, same) {
			m.Services = append(m.Services, choice)
		}
	}
	if d.handOff.sendKeys {
		d.handOff.Keys = s.User.Env.Only(m.KeyNames()).Names()
	}
	return s.Reach(ctx, 0, d.checkDeputy)
}

func (d *draft) checkDeputy(ctx context.Context) error {
	s := d.site
	settings := *d.m.Settings
	settings.Shell.Route = nil // the computer has its own
	d.m.Settings = &settings
	checked, err := d.Deputies.To(s.Computer).Check(ctx, s.User.Login(), d.m, s.User.Env.Only(d.handOff.Keys))
	if err != nil {
		return err
	}
	if d.handOff.Known && d.handOff.Deputy != checked.Deputy {
		return jobs.Errorf(jobs.CodeUnreachable, "the deputy on %s has changed just now: try again", s.Computer.Name)
	}
	if checked.Pinned {
		s.User.Notice(s.Computer.Name + ": its deputy is older, and is not replaced while it holds another laptop's key")
	}
	settings.Elsewhere = checked.Elsewhere
	d.handOff.Deputy, d.handOff.Sending = checked.Deputy, true
	return nil
}

// CheckHandOff does all of HandOff that changes nothing, so that a run which
// cannot be handed off is not disturbed.
func (p *Planner) CheckHandOff(ctx context.Context, user site.User, m manifest.Manifest, sendKey *bool) error {
	ctx, done := context.WithCancel(ctx)
	defer done()
	d, err := p.handOffDraft(ctx, user, m, sendKey)
	if err != nil {
		return err
	}
	return d.settleModels(ctx, true)
}

// HandOff plans the rest of a run that is under way, for its computer's deputy.
// The user's environment has the run's own keys, and no other address's.
func (p *Planner) HandOff(ctx context.Context, user site.User, m manifest.Manifest, sendKey *bool) (Plan, error) {
	d, err := p.handOffDraft(ctx, user, m, sendKey)
	switch {
	case err != nil:
		return Plan{}, err
	case m.Place.Prepared:
		err = d.settleModels(ctx, true)
	default:
		err = d.prepare(ctx)
	}
	return d.plan(), err
}

// handOffDraft keeps the settings that the run has, but for those that say how it is handed off.
func (p *Planner) handOffDraft(ctx context.Context, user site.User, m manifest.Manifest, sendKey *bool) (*draft, error) {
	today, err := p.Sites.Revisit(user, &m)
	if err != nil {
		return nil, err
	}
	settings := *m.Settings
	settings.Notify = today.Settings.Notify
	m.Settings = &settings
	s := p.Sites.Of(&m, user.Env, user.Notice)
	s.User = user
	d := p.newDraft(ctx, s, Claim{ID: m.Run, Reserve: func(placement.Computer) {}}, m)
	d.outline, err = p.Kinds.OfRun(&m).Outline(ctx, m.Source(), m.Settings)
	if err != nil {
		return nil, err
	}
	return d, d.decideHandOff(new(true), cmp.Or(sendKey, new(today.Settings.Computers[s.Computer.Name].SendKey)))
}

// KeysToSend are the user's keys among those that a handed-off run lacks. It fails if there is none.
func (p *Planner) KeysToSend(user site.User, m *manifest.Manifest, lacks []string) (config.Env, error) {
	s, err := p.Sites.Revisit(user, m)
	if err != nil {
		return nil, err
	}
	// The computer names them, so only a provider's key may go, and only for the address that it has here.
	// A secret goes only if this shell has the value that the run was given.
	keys := p.Borrow(m, user.Env).Only(slices.Concat(s.Settings.SendableKeys(), m.SecretNames())).Only(lacks)
	for _, name := range m.OtherValues(user.Env) {
		if slices.Contains(lacks, name) {
			return nil, jobs.Errorf(jobs.CodeInvalid, "run %s needs the secret %s, and this shell lacks the value that it was given: "+
				"export it, or send another with `packetflow workflows resume %[1]s --secret %[2]s`", m.Run, name)
		}
	}
	if len(keys) == 0 {
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"run %s needs %s, and this shell has no such key for the run's address: export it", m.Run, strings.Join(lacks, " and "))
	}
	return keys, nil
}
