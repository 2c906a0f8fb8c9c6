package remoteagent

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/deputies"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/nodes"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
)

const usage = `packetflow runs this program on a computer; it is not meant to be run by hand.

  serve --state-dir DIR --build BUILD                 be the daemon
  bridge --state-dir DIR --build BUILD --marker TEXT  join stdio to the daemon
  lane --state-dir DIR --marker TEXT                  give out outputs on stdio
  install --sha256 HASH --to PATH                     check this file and move it
  keep-deputy --state-dir DIR --build BUILD --name NAME --first BUILD
                                                      run a deputy, again if it dies
  undo-apply --top DIR --git-dir DIR                  undo an apply that was killed
  keep PROGRAM [ARG...]                               run it until descriptor 3 closes

  slurm-serve --state-dir DIR --build BUILD --idle TIME --srun PATH
                                                              be an allocation's daemon
  slurm-node --state-dir DIR --srun PATH --marker TEXT        run its jobs on another node
  slurm-orphan --srun PATH                                    release it if the first node is lost
  slurm-bridge --state-dir DIR --marker TEXT                  join stdio to the daemon, as a step
  slurm-stand-in --state-dir DIR --build BUILD --marker TEXT  answer on the login host
  in-login PROGRAM [ARG...]                                   run it in the login environment
`

var errUsage = errors.New("bad usage")

// options are the values of a subcommand's flags.
type options struct {
	stateDir, build, marker string
	idle, srun              string
	name, first             string
	top, gitDir             string
	sha256, to              string
}

// run carries out the subcommand that args begins with.
func run(self, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%w: no subcommand", errUsage)
	}
	var o options
	// with parses the named flags into o, and then calls do.
	with := func(do func() error, flags ...string) error {
		if err := o.parse(args, flags); err != nil {
			return err
		}
		return do()
	}
	switch args[0] {
	case process.Subcommand:
		return process.Supervise()
	case environ.Subcommand:
		return environ.Print(os.Stdout, args[1:])
	case "in-login":
		return inLogin(self, args[1:])
	case "serve":
		return with(func() error { return serve(self, o.stateDir, o.build) }, "state-dir", "build")
	case "bridge":
		return with(func() error { return bridge(self, o.stateDir, o.build, o.marker) }, "state-dir", "build", "marker")
	case "lane":
		return with(func() error { return lane(o.stateDir, o.marker) }, "state-dir", "marker")
	case "install":
		return with(func() error { return install(o.sha256, o.to) }, "sha256", "to")
	case deputies.KeepCommand:
		return with(func() error { return keepDeputy(self, o.stateDir, o.build, jobs.Deputy{Name: o.name, Build: o.first}) },
			"state-dir", "build", "name", "first")
	case workspace.UndoCommand:
		return with(func() error { return workspace.Undo(context.Background(), o.top, o.gitDir) }, "top", "git-dir")
	case "slurm-serve":
		return with(func() error { return slurmServe(self, o.stateDir, o.build, o.idle, o.srun) }, "state-dir", "build", "idle", "srun")
	case "slurm-node":
		return with(func() error { return slurmNode(self, o.stateDir, o.srun, o.marker) }, "state-dir", "srun", "marker")
	case "slurm-orphan":
		return with(func() error { return nodes.ReleaseIfHeadless(o.srun) }, "srun")
	case "slurm-bridge":
		return with(func() error { return slurmBridge(o.stateDir, o.marker) }, "state-dir", "marker")
	case "slurm-stand-in":
		return with(func() error { return slurmStandIn(self, o.stateDir, o.build, o.marker) }, "state-dir", "build", "marker")
	}
	return fmt.Errorf("%w: unknown subcommand %q", errUsage, args[0])
}

// parse reads the named flags of a subcommand, which are all required.
func (o *options) parse(args, names []string) error {
	fields := map[string]*string{
		"state-dir": &o.stateDir, "build": &o.build, "marker": &o.marker, "idle": &o.idle, "srun": &o.srun,
		"name": &o.name, "first": &o.first, "top": &o.top, "git-dir": &o.gitDir, "sha256": &o.sha256, "to": &o.to,
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, name := range names {
		flags.StringVar(fields[name], name, "", "")
	}
	if err := flags.Parse(args[1:]); err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%w: unexpected argument %q", errUsage, flags.Arg(0))
	}
	for _, name := range names {
		if *fields[name] == "" {
			return fmt.Errorf("%w: %s needs --%s", errUsage, args[0], name)
		}
	}
	return nil
}

// absolute expands a leading ~/, which quoting hides from the shell.
func absolute(path string) (string, error) {
	inHome, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, inHome), err
}
