package transport

import (
	"context"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/internal/slurm"
)

// Survey is what a first visit to a computer found.
type Survey struct {
	// Target has its HostKey and Platform filled in.
	Target Target
	// Root is absolute, or empty if none was asked about.
	Root string
	// Link takes over the connection. The caller closes it.
	Link *Link
}

// Survey logs in to a new computer and checks that it can be used, without
// changing anything there. It trusts a host key that matches fingerprint, or
// without one a key that is in known_hosts or that the user accepts.
func (s *SSH) Survey(ctx context.Context, target Target, fingerprint, root string, login Login) (Survey, error) {
	options, err := slurm.Split(target.Slurm)
	if err != nil {
		return Survey{}, err
	}
	endpoint := target.endpoint()
	endpoint.Fingerprint = fingerprint
	client, err := s.dialer.Dial(ctx, endpoint, login.auth())
	if err != nil {
		return Survey{}, unreachable(target.Name, err)
	}
	target.HostKey = client.HostKey
	conn := remote.New(client)
	survey := Survey{Target: target}
	if err := survey.look(ctx, conn, root, options, login.Notice); err != nil {
		conn.Close()
		return Survey{}, unreachable(target.Name, err)
	}
	survey.Link = s.link(&sshRoute{ssh: s, target: survey.Target, conn: conn})
	return survey, nil
}

func (s *Survey) look(ctx context.Context, conn *remote.Conn, root string, options []string, notice func(string)) error {
	word, rest, err := conn.Ask(ctx, `git=no; command -v git >/dev/null 2>&1 && git=yes
say found "$(uname -sm):$git:$(cd `+remote.Path(root)+` >/dev/null 2>&1 && pwd)"`)
	if err != nil {
		return err
	}
	fields := strings.SplitN(rest, ":", 3)
	if word != "found" || len(fields) != 3 {
		return fmt.Errorf("its shell gave an answer that makes no sense: %s", remote.Clean(rest))
	}
	if s.Target.Platform, err = agentbin.Platform(fields[0]); err != nil {
		return err
	}
	if root != "" {
		s.Root = fields[2]
		if s.Root == "" {
			return jobs.Errorf(jobs.CodeInvalid, "there is no folder %q there that you can enter: create it, or give another --root", root)
		}
	}
	if fields[1] != "yes" && notice != nil {
		notice(s.Target.Name + ": git was not found; write jobs and --sync need it")
	}
	if s.Target.Slurm == "" {
		return nil
	}
	// A refusal may pass, as when a partition is drained, so it is no error here.
	warning, err := slurm.Try(ctx, conn, options)
	if warning != "" && notice != nil {
		notice(s.Target.Name + ": " + warning)
	}
	return err
}
