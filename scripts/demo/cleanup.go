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
	"github.com/packetflow/packetflow/scripts/internal/demosshd"
)

// cleanUp ends the daemons, which would otherwise stay until idle, and removes
// all that the demo made.
func (d *demo) cleanUp() (err error) {
	if d.added {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		// This fails only where the demo has failed already, and said why.
		_ = d.packetflow(ctx, "workflows", "stop", "all").Run()
		daemons := d.daemons(ctx)
		if output, failure := d.packetflow(ctx, "controller", "stop").CombinedOutput(); failure != nil {
			err = fmt.Errorf("stop the controller: %w\n%s", failure, output)
		}
		for _, pid := range daemons {
			demosshd.EndDaemon(pid)
		}
	}
	if d.phone != nil {
		d.phone.Close()
	}
	if d.server != nil {
		err = errors.Join(err, d.server.Close())
	}
	err = errors.Join(err, os.RemoveAll(d.dir))
	if err == nil {
		d.say("Cleaned up.")
	}
	return err
}

// daemons gives the pids of the deputy's keeper and of the agents at both ends,
// which are all on this machine, in the order to end them in.
func (d *demo) daemons(ctx context.Context) (pids []int) {
	for _, name := range []string{computer, "local"} {
		var status api.ComputerStatus
		output, err := d.packetflow(ctx, "computers", "status", "--json", name).Output()
		if err != nil || json.Unmarshal(output, &status) != nil {
			continue
		}
		if status.Deputy != nil && status.Deputy.PID > 0 {
			// The keeper, which would start the deputy again, leads its process group.
			if keeper, err := syscall.Getpgid(status.Deputy.PID); err == nil {
				pids = append(pids, keeper)
			}
		}
		if status.Agent != nil && status.Agent.PID > 0 {
			pids = append(pids, status.Agent.PID)
		}
	}
	return pids
}
