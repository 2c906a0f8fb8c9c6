package api

import "github.com/packetflow/packetflow/jobs"

// Shell asks for a shell in a job's folder. Its other fields are as in jobs.Shell.
type Shell struct {
	Job       string         `json:"job"`
	Command   string         `json:"command,omitempty"`
	Terminal  *jobs.Terminal `json:"terminal,omitempty"`
	NoSandbox bool           `json:"no_sandbox,omitempty"`
}
