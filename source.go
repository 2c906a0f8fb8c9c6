// Package packetflow carries the agent's source, so that a packetflow from
// `go install` can build the agent for any supported platform.
package packetflow

import (
	"embed"
	"io/fs"
)

//go:embed go.mod go.sum cmd/packetflow-agent jobs remoteagent transport/daemon transport/wire
var agentSource embed.FS

// AgentSource is a Go module in which ./cmd/packetflow-agent builds.
func AgentSource() fs.FS { return agentSource }
