// Command packetflow runs multi-agent workflows on one named computer.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/launch"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/session"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/view"
	"github.com/packetflow/packetflow/controller/client"
	_ "github.com/packetflow/packetflow/internal/lateinit/hold" // halves the time that a command takes to start
)

// version is set by the linker in a release.
var version string

func main() {
	args := os.Args[1:]
	if code, ok := launch.Hidden(args, os.Stdin, os.Stdout, os.Stderr); ok {
		os.Exit(code)
	}

	// Only Ctrl-C is caught. A hang-up or a closed pipe ends this process as
	// usual, and a run goes on without it.
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt)
	app := cli.App{Version: version, In: os.Stdin, Out: console.Open(os.Stdout), Err: console.Open(os.Stderr), Interrupts: interrupts}

	install, err := launch.Find()
	if err != nil {
		os.Exit(app.Refuse(args, err))
	}
	dir, err := os.Getwd()
	if err != nil {
		os.Exit(app.Refuse(args, fmt.Errorf("find the current directory: %w", err)))
	}
	app.DialRunning = install.DialRunning
	app.Client = client.Client{
		Dial: install.Dial, Dir: dir, Env: os.Environ(), Build: install.Build, Stamp: install.Stamp,
		Prompt: console.Prompter(os.Stdin, app.Err),
	}
	screen := console.FullScreen(os.Stdin, app.Out)
	app.Interact = session.Host{In: os.Stdin, FullScreen: screen, Home: install.Home}.Interact
	if screen {
		app.View = func(ctx context.Context, controller client.Client, all bool) error {
			return view.Run(ctx, controller, all, app.Out.Color)
		}
	}
	os.Exit(app.Execute(context.Background(), args))
}
