package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/internal/remotefs"
	"github.com/packetflow/packetflow/transport/wire"
)

// Local returns a link to the agent on this machine. argv is the command that
// takes the agent's subcommands, and build tells its versions apart.
func Local(name, stateDir, build string, argv []string) *Link {
	return newLink(name, localRoute{stateDir: stateDir, build: build, argv: argv}, idleLimit)
}

type localRoute struct {
	stateDir, build string
	argv            []string
}

func (r localRoute) open(ctx context.Context, _ *attempt) (*connection, error) {
	if len(r.argv) == 0 {
		return nil, errors.New("no command was given for the local agent")
	}
	argv := slices.Concat(r.argv, []string{"serve", "--state-dir", r.stateDir, "--build", r.build})
	socket, err := daemon.Start(ctx, daemon.Address{Dir: r.stateDir, Name: "agent-" + r.build}, argv, keyless(os.Environ()))
	if err != nil {
		return nil, fmt.Errorf("cannot start the agent: %w", err)
	}
	session, err := wire.Open(ctx, socket)
	if err != nil {
		return nil, err
	}
	return &connection{session: session, read: readLocal}, nil
}

func (localRoute) hangUp() {}

func (localRoute) checks(context.Context, Login) []jobs.Check { return nil }

func readLocal(_ context.Context, path string) (remotefs.Node, error) {
	if !filepath.IsAbs(path) {
		home, err := os.UserHomeDir()
		if err != nil {
			return remotefs.Node{}, err
		}
		path = filepath.Join(home, remote.FromHome(path))
	}
	return remotefs.Local(path)
}

// keyless keeps about what sshd would give a session. A list of what to keep
// holds back every key, whatever its name.
func keyless(env []string) []string {
	kept := []string{}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_RUNTIME_DIR"} {
		if value := envlist.Get(env, name); value != "" {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}
