package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// cleanUp ends the daemons, which would otherwise stay until idle, and removes
// all that the demo made.
func (d *demo) cleanUp() (err error) {
	if d.added {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		// This fails only where the demo has failed already, and said why.
		_ = d.packetflow(ctx, "workflows", "stop", "all").Run()
		agents := d.agents(ctx)
		if output, failure := d.packetflow(ctx, "controller", "stop").CombinedOutput(); failure != nil {
			err = fmt.Errorf("stop the controller: %w\n%s", failure, output)
		}
		for _, pid := range agents {
			terminate(pid)
		}
	}
	if d.server != nil {
		err = errors.Join(err, d.server.Close())
	}
	if err = errors.Join(err, os.RemoveAll(d.dir)); err == nil {
		d.say("Cleaned up.")
	}
	return err
}

// agents gives the pids of the agents at both ends, which are on this machine.
func (d *demo) agents(ctx context.Context) (pids []int) {
	for _, name := range []string{computer, "local"} {
		var status api.ComputerStatus
		output, err := d.packetflow(ctx, "computers", "status", "--json", name).Output()
		if err == nil && json.Unmarshal(output, &status) == nil && status.Agent != nil && status.Agent.PID > 0 {
			pids = append(pids, status.Agent.PID)
		}
	}
	return pids
}

// terminate waits only so long, since an orphan that nothing reaps never goes.
func terminate(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	for limit := time.Now().Add(10 * time.Second); syscall.Kill(pid, 0) == nil && time.Now().Before(limit); {
		time.Sleep(5 * time.Millisecond)
	}
}
