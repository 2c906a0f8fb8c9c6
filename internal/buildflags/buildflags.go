// Package buildflags has the flags of go build for the programs that packetflow
// uploads. A test holds .goreleaser.yaml to them.
package buildflags

// Agent keeps the agent small. The tag leaves out HTTP/2, which no model server requires.
// Only the runtime and regexp have calls inlined, and functions are packed closer.
var Agent = []string{
	"-tags=nethttpomithttp2", "-gcflags=all=-l", "-gcflags=runtime=", "-gcflags=internal/...=", "-gcflags=regexp/...=",
	"-ldflags=-s -w -funcalign=4",
}

// Deputy only leaves out the symbols.
var Deputy = []string{"-ldflags=-s -w"}
