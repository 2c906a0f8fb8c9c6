package main

import (
	"bytes"
	"context"
	"net"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/testdata/rig/world"
	"github.com/packetflow/packetflow/transport/daemon"
)

func TestCommandsRunInProcessForASession(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	var out bytes.Buffer
	var handed []api.Run
	app := cli.App{
		Client: client.Client{Dir: w.Repo, Env: w.Env, Session: world.Computer, Dial: func(ctx context.Context) (net.Conn, error) {
			return daemon.Dial(ctx, daemon.Address{Dir: w.State, Name: "controller"})
		}},
		Out: console.Stream{Writer: &out}, Err: console.Stream{Writer: &out},
		Background: func(run api.Run) { handed = append(handed, run) },
	}

	if code := app.Execute(t.Context(), []string{"/workflow", "run", "survey"}); code != 0 || len(handed) != 1 || handed[0].Computer != world.Computer {
		t.Fatalf("exit code %d, handed %+v:\n%s", code, handed, &out)
	}
	w.OK("workflows", "attach", handed[0].ID)

	if code := app.Execute(t.Context(), []string{"/workflows", "rnu"}); code != 2 || !strings.Contains(out.String(), "`/workflows run`") {
		t.Errorf("exit code %d:\n%s", code, &out)
	}
}
