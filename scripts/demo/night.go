package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// showNight hands a run off, and gives no command until the computer says that it has ended.
func (d *demo) showNight(ctx context.Context) error {
	notices, err := d.startPhone()
	if err != nil {
		return err
	}
	d.say("A change in a worktree, judged by the tests. The run is handed off to the computer.")
	if err := d.show(ctx, "workflows", "run", "--computer", computer, "--hand-off", "--detach", "mend"); err != nil {
		return err
	}
	d.say("The laptop goes off: its controller is killed, and with it the connection.")
	if err := d.killController(ctx); err != nil {
		return err
	}
	d.say("A receiver of notices stands in for your phone.")
	select {
	case notice := <-notices:
		fmt.Fprintln(d.out, "phone:", notice)
	case <-time.After(2 * time.Minute):
		return errors.New("the computer sent no notice")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	d.say("The laptop is back. Meanwhile the change failed its tests, was tried again, and passed.")
	if err := d.show(ctx, "workflows", "attach", "last"); err != nil {
		return err
	}
	d.say("The change that passed. No checkout has been touched.")
	return d.show(ctx, "workflows", "diff", "last")
}

// startPhone has later runs send their notices to it, and returns a channel for the first.
func (d *demo) startPhone() (<-chan string, error) {
	notices := make(chan string, 1)
	d.phone = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		line, _ := io.ReadAll(r.Body)
		select {
		case notices <- strings.TrimSpace(string(line)):
		default:
		}
	}))
	config := fmt.Sprintf("[notify]\nurl = %q\nformat = \"text\"\n", d.phone.URL)
	return notices, os.WriteFile(filepath.Join(d.state(), "config.toml"), []byte(config), 0o600)
}

func (d *demo) killController(ctx context.Context) error {
	output, err := d.packetflow(ctx, "controller", "status", "--json").Output()
	if err != nil {
		return fmt.Errorf("packetflow controller status: %w", err)
	}
	var controller api.Controller
	if json.Unmarshal(output, &controller) != nil || controller.PID <= 0 {
		return fmt.Errorf("no controller is running: %s", output)
	}
	fmt.Fprintf(d.out, "$ kill -KILL %d\n", controller.PID)
	return syscall.Kill(controller.PID, syscall.SIGKILL)
}
