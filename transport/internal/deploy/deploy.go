// Package deploy reaches the agent on a computer, and installs it there only
// if that fails.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/wire"
)

const elsewhere = "add the computer again with another --state-dir"

// Plan says which agent to reach.
type Plan struct {
	StateDir string
	// Command is the agent's subcommand that speaks the protocol on stdio.
	Command string
	// Expected is the agent for the platform that the computer had when it was
	// last seen, if any. Find is asked when the computer lacks that one.
	Expected agentbin.Binary
	Find     func(ctx context.Context, platform string) (agentbin.Binary, error)
	Notice   func(string)
}

// Attach returns a session with the agent, and the build that it started.
func Attach(ctx context.Context, conn *remote.Conn, plan Plan) (*wire.Session, agentbin.Binary, error) {
	binary := plan.Expected
	session, found, err := plan.try(ctx, conn, binary)
	if session != nil || err != nil {
		return session, binary, err
	}
	platform, err := agentbin.Platform(found.uname)
	if err != nil {
		return nil, binary, err
	}
	if binary, err = plan.Find(ctx, platform); err != nil {
		return nil, binary, err
	}
	if binary != plan.Expected {
		session, found, err = plan.try(ctx, conn, binary)
		if session != nil || err != nil {
			return session, binary, err
		}
	}
	session, err = plan.install(ctx, conn, binary, found)
	return session, binary, err
}

// Vars is the start of a script: $state is the state folder, and $agent the
// program of the build that $build names.
func Vars(stateDir, build string) string {
	return fmt.Sprintf(`state=%s; build=%s; agent="$state/bin/%s-$build"`+"\n",
		remote.Path(stateDir), shellquote.Literal(build), agentbin.Name)
}

func (p Plan) exec() string {
	return `exec "$agent" ` + p.Command + ` --state-dir "$state" --build "$build" --marker "$marker"` + "\n"
}

// site is what an upload needs to know about a computer.
type site struct {
	uname string
	gzip  bool
	bin   string
}

// prepare makes the folder for an upload, and says what a site holds.
const prepare = `why=$( (umask 077; mkdir -p "$state/bin") 2>&1) || { say nofolder "$why"; exit; }
gzip=no; command -v gzip >/dev/null 2>&1 && gzip=yes
say missing "$(uname -sm):$gzip:$state/bin"`

// try starts binary if it is installed and works, and else readies an upload.
func (p Plan) try(ctx context.Context, conn *remote.Conn, binary agentbin.Binary) (*wire.Session, site, error) {
	script := Vars(p.StateDir, "")
	if binary.SHA256 != "" {
		script = Vars(p.StateDir, binary.Build()) + `[ -x "$agent" ] && ` + p.exec()
	}
	session, err := conn.Greet(ctx, script+prepare)
	if errors.Is(err, remote.ErrEnded) && binary.SHA256 != "" {
		return p.try(ctx, conn, agentbin.Binary{}) // it may be damaged
	}
	said, ok := errors.AsType[*remote.Declined](err)
	if !ok {
		return session, site{}, err
	}
	fields := strings.SplitN(said.Rest, ":", 3)
	if said.Word != "missing" || len(fields) != 3 {
		return nil, site{}, fmt.Errorf("cannot make the agent's folder %s (%s): %s", p.StateDir, remote.Clean(said.Rest), elsewhere)
	}
	return nil, site{uname: fields[0], gzip: fields[1] == "yes", bin: fields[2]}, nil
}
