// Package packetflow carries the source of the agent and the deputy, so that a
// packetflow from `go install` can build them for any supported platform.
package packetflow

import (
	"embed"
	"io/fs"
)

//go:embed go.mod go.sum cmd/packetflow-agent internal jobs remoteagent transport/daemon transport/wire
var agentSource embed.FS

// AgentSource is a Go module in which ./cmd/packetflow-agent builds.
func AgentSource() fs.FS { return agentSource }

//go:embed go.mod go.sum cmd/packetflow-deputy controller internal jobs placement spec transport
var deputySource embed.FS

// DeputySource is a Go module in which ./cmd/packetflow-deputy builds.
func DeputySource() fs.FS { return deputySource }
