package controller

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

func (c computers) edit(ctx context.Context, user site.User, req api.EditComputer) (api.EditedComputer, error) {
	registry := c.sites.Pool.Registry()
	was, err := registry.Resolve(req.Name)
	if err != nil {
		return api.EditedComputer{}, err
	}
	before := c.describe(user, was)
	now, err := c.sites.Pool.Edit(ctx, placement.Edit{
		From: was, To: edited(was, user, req), Fingerprint: req.Fingerprint,
		Allow: func(now placement.Computer) error { return c.checkMove(was, now) },
	}, user.Login())
	if err == nil && (req.ForgetRoot || req.Root != nil) {
		err = registry.ForgetRoot(was.Name, user.Project())
	}
	if err != nil {
		return api.EditedComputer{}, err
	}
	after := c.describe(user, now)
	return api.EditedComputer{Computer: after, Changed: differences(before, after), Moved: !now.SameIdentity(was)}, nil
}

// checkMove refuses an edit that would part running runs from their computer.
func (c computers) checkMove(was, now placement.Computer) error {
	going := len(c.runsOn(was.Name))
	if going == 0 || now.SameIdentity(was) {
		return nil
	}
	return jobs.Errorf(jobs.CodeInvalid,
		"%s still has runs going (%d), which this change would cut off: wait for them, or stop them. "+
			"`packetflow workflows runs --all` lists them", was.Name, going)
}

func edited(computer placement.Computer, user site.User, req api.EditComputer) placement.Computer {
	for field, value := range map[*string]*string{
		&computer.Host: req.Host, &computer.User: req.User, &computer.Identity: req.Identity, &computer.SSHConfig: req.SSHConfig,
		&computer.Root: req.Root, &computer.StateDir: req.StateDir, &computer.Slurm: req.Slurm,
	} {
		if value != nil {
			*field = *value
		}
	}
	if req.Port != nil {
		computer.Port = *req.Port
	}
	computer.Identity, computer.SSHConfig = user.Path(computer.Identity), user.Path(computer.SSHConfig)
	return computer
}

// differences names the fields that an edit has changed. It is never nil.
func differences(a, b api.Computer) []string {
	names := []string{}
	for _, field := range []struct {
		name string
		same bool
	}{
		{"host", a.Host == b.Host}, {"user", a.User == b.User}, {"port", a.Port == b.Port},
		{"identity", a.Identity == b.Identity}, {"ssh_config", a.SSHConfig == b.SSHConfig},
		{"fingerprint", a.Fingerprint == b.Fingerprint}, {"root", a.Root == b.Root},
		{"remembered_root", a.RememberedRoot == b.RememberedRoot},
		{"state_dir", a.StateDir == b.StateDir}, {"slurm", a.Slurm == b.Slurm}, {"platform", a.Platform == b.Platform},
	} {
		if !field.same {
			names = append(names, field.name)
		}
	}
	return names
}
