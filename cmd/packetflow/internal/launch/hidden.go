package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/packetflow/packetflow"
	"github.com/packetflow/packetflow/controller"
	"github.com/packetflow/packetflow/remoteagent"
	"github.com/packetflow/packetflow/transport/daemon"
)

// Hidden runs the hidden subcommand that args begin with, and gives its exit
// code. It reports false if they are the user's own command.
func Hidden(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int, ok bool) {
	if len(args) == 0 {
		return 0, false
	}
	var err error
	switch args[0] {
	case agentCommand:
		return remoteagent.Main(remoteagent.Self(agentCommand), args[1:]), true
	case scriptCommand:
		err = controller.RunScript(stdin, stdout)
	case controllerCommand:
		err = serve()
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1, true
	}
	return 0, true
}

func serve() error {
	install, err := Find()
	if err != nil {
		return err
	}
	listener, err := daemon.Listen(install.address())
	if errors.Is(err, daemon.ErrRunning) {
		return nil
	} else if err != nil {
		return err
	}
	defer listener.Close()
	// The live heap is a few megabytes, which the default would collect all the time.
	debug.SetGCPercent(300)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return controller.Serve(ctx, controller.Options{
		Home: install.Home, Build: install.Build, Stamp: install.Stamp, Listener: listener,
		LocalAgent:   remoteagent.Self(agentCommand),
		ScriptRunner: remoteagent.Self(scriptCommand),
		AgentSource:  packetflow.AgentSource(),
		DeputySource: packetflow.DeputySource(),
	})
}
