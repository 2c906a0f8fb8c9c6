package placement

import (
	"context"
	"fmt"

	"github.com/packetflow/packetflow/jobs"
)

// Edit is a change to a registered computer.
type Edit struct {
	// From is the computer as it is registered, and To as it is to be, with the same name and host key.
	From, To Computer
	// Fingerprint, if given, is the host key to pin in place of From's.
	Fingerprint string
	// Allow may refuse the computer as it would be stored.
	Allow func(Computer) error
}

// Edit checks a changed computer as Add does, and stores it. The pinned key holds
// at a new address too. An edit that changes nothing, or only unsets the root,
// takes no connection. Links that are in use stay as they are.
func (p *Pool) Edit(ctx context.Context, edit Edit, login Login) (Computer, error) {
	c := edit.To
	if edit.From.IsLocal() {
		return Computer{}, invalid("%s is this machine, and has nothing to edit", LocalName)
	}
	if err := c.validate(); err != nil {
		return Computer{}, err
	}
	if err := edit.Allow(c); err != nil {
		return Computer{}, err
	}
	newRoot := ""
	if c.Root != edit.From.Root {
		newRoot = c.Root
	}
	if c.target() == edit.From.target() && newRoot == "" && edit.Fingerprint == "" {
		return c, p.registry.replace(edit.From, c)
	}

	target := c.target()
	expected := edit.Fingerprint
	keepsKey := expected == "" && (c.Host != edit.From.Host || c.Port != edit.From.Port)
	if keepsKey {
		// As a fingerprint, so that another key at the new address is not reported as a changed one.
		expected = c.Fingerprint()
	}
	if expected != "" {
		target.HostKey = ""
	}
	survey, err := p.ssh.Survey(ctx, target, expected, newRoot, login)
	if err != nil {
		return Computer{}, unchanged(c.Name, err, keepsKey)
	}
	c.HostKey, c.Platform = survey.Target.HostKey, survey.Target.Platform
	if newRoot != "" {
		c.Root = survey.Root
	}
	err = edit.Allow(c)
	if err == nil {
		err = p.registry.replace(edit.From, c)
	}
	if err != nil {
		survey.Link.Close()
		return Computer{}, err
	}
	p.adopt(c, survey.Link, login)
	return c, nil
}

// unchanged adds to the failure of an edit that nothing was stored.
func unchanged(name string, err error, keepsKey bool) error {
	outcome := fmt.Sprintf("%s is unchanged.", name)
	if keepsKey {
		outcome += " Its pinned host key holds at a new address too, unless --fingerprint gives another."
	}
	return jobs.Errorf(jobs.CodeOf(err), "%v\n%s", err, outcome)
}
