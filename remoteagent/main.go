// Package remoteagent is the program that does jobs on a computer.
package remoteagent

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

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

// Main runs the subcommand in args, and returns the exit code. self is the
// argv that calls Main again in a new process, such as Self returns.
func Main(self, args []string) int {
	if len(args) > 0 && args[0] == process.KeepSubcommand {
		return process.Keep(args[1:])
	}
	err := run(self, args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "packetflow-agent:", err)
	if errors.Is(err, errUsage) {
		fmt.Fprint(os.Stderr, "\n", usage)
		return 2
	}
	return 1
}

// Self is the argv that runs this program again with args. On Linux it still
// does so after the program's file has been replaced.
func Self(args ...string) []string {
	path := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		path, _ = os.Executable()
	}
	return append([]string{path}, args...)
}

func run(self, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%w: no subcommand", errUsage)
	}
	switch args[0] {
	case process.Subcommand:
		return process.Supervise()
	case environ.Subcommand:
		return environ.Print(os.Stdout, args[1:])
	case "serve":
		values, err := parse(args, "state-dir", "build")
		if err != nil {
			return err
		}
		return serve(self, values[0], values[1])
	case "bridge":
		values, err := parse(args, "state-dir", "build", "marker")
		if err != nil {
			return err
		}
		return bridge(self, values[0], values[1], values[2])
	case "lane":
		values, err := parse(args, "state-dir", "marker")
		if err != nil {
			return err
		}
		return lane(values[0], values[1])
	case "slurm-serve":
		values, err := parse(args, "state-dir", "build", "idle", "srun")
		if err != nil {
			return err
		}
		return slurmServe(self, values[0], values[1], values[2], values[3])
	case "slurm-node":
		values, err := parse(args, "state-dir", "srun", "marker")
		if err != nil {
			return err
		}
		return slurmNode(self, values[0], values[1], values[2])
	case "slurm-orphan":
		values, err := parse(args, "srun")
		if err != nil {
			return err
		}
		return nodes.ReleaseIfHeadless(values[0])
	case "slurm-bridge":
		values, err := parse(args, "state-dir", "marker")
		if err != nil {
			return err
		}
		return slurmBridge(values[0], values[1])
	case "in-login":
		return inLogin(self, args[1:])
	case "slurm-stand-in":
		values, err := parse(args, "state-dir", "build", "marker")
		if err != nil {
			return err
		}
		return slurmStandIn(self, values[0], values[1], values[2])
	case workspace.UndoCommand:
		values, err := parse(args, "top", "git-dir")
		if err != nil {
			return err
		}
		return workspace.Undo(context.Background(), values[0], values[1])
	case deputies.KeepCommand:
		values, err := parse(args, "state-dir", "build", "name", "first")
		if err != nil {
			return err
		}
		return keepDeputy(deputies.Manager{State: values[0], Build: values[1], Self: self}, jobs.Deputy{Name: values[2], Build: values[3]})
	case "install":
		values, err := parse(args, "sha256", "to")
		if err != nil {
			return err
		}
		return install(values[0], values[1])
	}
	return fmt.Errorf("%w: unknown subcommand %q", errUsage, args[0])
}

// parse returns the values of a subcommand's flags, which are all required.
func parse(args []string, names ...string) ([]string, error) {
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	values := make([]string, len(names))
	for i, name := range names {
		flags.StringVar(&values[i], name, "", "")
	}
	if err := flags.Parse(args[1:]); err != nil {
		return nil, fmt.Errorf("%w: %w", errUsage, err)
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("%w: unexpected argument %q", errUsage, flags.Arg(0))
	}
	if i := slices.Index(values, ""); i >= 0 {
		return nil, fmt.Errorf("%w: %s needs --%s", errUsage, args[0], names[i])
	}
	return values, nil
}

// absolute expands a leading ~/, which quoting hides from the shell.
func absolute(path string) (string, error) {
	if len(path) < 2 || path[:2] != "~/" {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[2:]), err
}
