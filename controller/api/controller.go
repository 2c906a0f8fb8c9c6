package api

import (
	"time"
)

// Controller describes the daemon.
type Controller struct {
	Running    bool      `json:"running"`
	PID        int       `json:"pid,omitempty"`
	Home       string    `json:"home,omitempty"`
	Started    time.Time `json:"started_at,omitzero"`
	ActiveRuns int       `json:"active_runs"`
}

// Stamp says what an executable is. It orders those whose Build is equal, and
// changing a file's times changes none of it.
type Stamp struct {
	// ID differs between any two executables, and is the same for a copy.
	ID string `json:"id"`
	// Version is the module's, as Go records it: a tag, or a pseudo-version with
	// the commit's time. It ends in "+dirty" if the checkout was modified, and is
	// no semantic version if the source was not under version control.
	Version string `json:"version"`
	// Created is when the executable's file was made.
	Created time.Time `json:"created"`
}
