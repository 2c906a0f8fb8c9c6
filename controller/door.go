package controller

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

var errShutdown = jobs.Errorf(jobs.CodeFailed, "the controller was stopped: unfinished runs go on when it next starts")

// door sees each client of a laptop's controller before its call: it makes way for a newer build, and passes the
// client's keys on to the runs that lack them. It also serves the calls about the controller itself.
type door struct {
	Options
	life    context.Context
	exit    context.CancelCauseFunc
	all     *parts
	started time.Time
	// recovery waits for the first client, whose environment it needs.
	recovery sync.Once
}

// admit sees each caller before its call.
func (d *door) admit(caller rpc.Caller) bool {
	if caller.Replaces(d.Build, d.Stamp) {
		d.exit(errLeaving)
	}
	if d.life.Err() != nil {
		return false
	}
	d.recovery.Do(func() { d.all.recover(config.Env(caller.Env).In(caller.Dir)) })
	d.all.group.Offer(caller.Env)
	return true
}

func (d *door) status(context.Context, site.User, rpc.None) (api.Controller, error) {
	return api.Controller{Running: true, PID: os.Getpid(), Home: d.Home, Started: d.started, ActiveRuns: len(d.all.group.All())}, nil
}

func (d *door) shutdown(ctx context.Context, user site.User, none rpc.None) (api.Controller, error) {
	defer d.exit(errShutdown)
	return d.status(ctx, user, none)
}
