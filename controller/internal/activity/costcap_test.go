package activity

import (
	"context"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

func TestAJobIsStoppedOnceACodingAgentHasSpentItsAllowance(t *testing.T) {
	m := manifest.Manifest{MaxCost: new(10.0), Settings: config.Defaults("")}
	set := Open(Options{Owner: owner{m: m}, Lifetime: Lifetime{Controller: t.Context(), Working: t.Context()}, Changed: &Signal{}})
	running := func(driver jobs.Driver) *job {
		j := set.add(store.Job{ID: string(driver), Status: jobs.Running}, nil)
		j.task.Spec.Driver, j.priced = driver, &config.Tariff{Price: jobs.Price{{Input: 1e6}}}
		return j
	}
	agent, allowed := running(jobs.DriverClaude), running(jobs.DriverModel)
	allowed.grant()
	toolResult := jobs.Event{Message: &jobs.Message{Role: jobs.RoleTool}}
	for _, step := range []struct {
		dollars int64
		stopped bool
	}{{9, false}, {1, true}} {
		agent.applyCost(jobs.Event{Usage: &jobs.Usage{Input: step.dollars}})
		allowed.applyCost(toolResult)
		if cause := context.Cause(allowed.stop); (jobs.CodeOf(cause) == jobs.CodeMaxCost) != step.stopped {
			t.Errorf("at $%v of $10 the job's stop is %v", set.cost.USD(), cause)
		}
	}
}
