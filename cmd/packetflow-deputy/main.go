// Command packetflow-deputy is the controller on a computer, which drives the runs
// that laptops hand off. packetflow uploads it, and the agent starts it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/controller"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport"
	"github.com/packetflow/packetflow/transport/daemon"
)

const (
	usage         = "packetflow runs this program on a computer; it is not meant to be run by hand"
	scriptCommand = "script"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case slices.Equal(args, []string{scriptCommand}):
		err = controller.RunScript(os.Stdin, os.Stdout)
	case len(args) > 0 && args[0] == "serve":
		err = serve(args[1:])
	default:
		err = errors.New(usage)
	}
	switch {
	case errors.Is(err, controller.ErrDeputyAgain):
		os.Exit(jobs.DeputyAgain)
	case err != nil:
		fmt.Fprintln(os.Stderr, "packetflow-deputy:", err)
		os.Exit(1)
	}
}

func serve(args []string) error {
	var options controller.DeputyOptions
	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	flags.StringVar(&options.Home, "home", "", "the deputy's own folder")
	flags.StringVar(&options.Build, "build", "", "this program's build")
	flags.StringVar(&options.AgentState, "state-dir", "", "the agent's folder")
	flags.StringVar(&options.AgentBuild, "agent-build", "", "the agent to use")
	flags.DurationVar(&options.Idle, "idle", 0, "how long to stay with nothing to do")
	if err := flags.Parse(args); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil || slices.Contains([]string{options.Home, options.Build, options.AgentState, options.AgentBuild}, "") {
		return cmp.Or(err, errors.New(usage))
	}
	listener, err := daemon.Listen(daemon.Address{Dir: options.Home, Name: "deputy"})
	if errors.Is(err, daemon.ErrRunning) {
		return nil
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	guardMemory()
	// The live heap is a few megabytes, which the default would collect all the time.
	debug.SetGCPercent(300)
	options.Listener, options.ScriptRunner = listener, []string{self, scriptCommand}
	options.LoginEnv = func() []string { return loginEnv(transport.InstalledAgent(options.AgentState, options.AgentBuild)) }
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return controller.ServeDeputy(ctx, options)
}

// loginEnv is the environment that the user has after logging in, or failing that
// this process's own.
func loginEnv(agent string) []string {
	output, err := exec.Command(agent, "in-login", "/usr/bin/env", "-0").Output()
	if err != nil {
		log.Printf("reading the login environment: %v", err)
		return os.Environ()
	}
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
}
