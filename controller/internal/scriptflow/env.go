package scriptflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// variables are the call's env, as NAME=value pairs in order.
func (r *request) variables() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		pairs = append(pairs, name+"="+r.env[name])
	}
	return pairs
}

func (r *request) checkEnv() error {
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		if err := spec.CheckVariable(name, r.env[name]); err != nil {
			return refusef(kindInvalid, "env: %v", err)
		}
	}
	return nil
}

// allowEnv holds env to the policy for commands, since a variable such as BASH_ENV can make a program run one.
func (s *script) allowEnv(r request) error {
	if len(r.env) == 0 {
		return nil
	}
	if err := s.allowTool(jobs.ToolShell); err != nil {
		return fmt.Errorf("env is for commands: %w", err)
	}
	return nil
}
