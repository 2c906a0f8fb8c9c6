package controller

import (
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// checkRoute shows the proxy and certificate authorities of the user's shell, if it names any.
// The model's check is what tries them.
func checkRoute(env config.Env) []jobs.Check {
	settings, fault := env.Route().Describe()
	switch {
	case fault != nil:
		return []jobs.Check{{Name: "network", Level: jobs.LevelWarn, Detail: fault.Error(), Advice: "correct that variable, or unset it"}}
	case settings != "":
		return []jobs.Check{{Name: "network", Level: jobs.LevelOK, Detail: settings}}
	}
	return nil
}
