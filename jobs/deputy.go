package jobs

import (
	"context"
	"io"
	"net"
)

// DeputyAgain is the exit code of a deputy that is to be started again: it has
// been replaced by another build, or was told to end while it had runs.
const DeputyAgain = 75

// The files in a deputy's folder that the agent reads.
const (
	// DeputyBuildFile holds the build to start.
	DeputyBuildFile = "build"
	// DeputyAwakeFile holds the name of the host on which the deputy runs, or has unfinished runs.
	DeputyAwakeFile = "awake"
)

// Deputy names a controller on a computer, which drives the runs that were handed off there.
type Deputy struct {
	// Name tells apart the deputies of the machines that share a state folder.
	Name string `json:"name"`
	// Build is the one to start if the deputy has never run. It may be empty.
	Build string `json:"build,omitempty"`
}

// Deputies is an agent's way to its computer's deputy.
type Deputies interface {
	// InstallDeputy stores a gzipped program, which must have this SHA-256.
	InstallDeputy(ctx context.Context, sha256 string, gzipped io.Reader) error
	// DialDeputy connects to a deputy, and starts it if need be. If there is none to
	// start, the call or else the first read fails with CodeNotFound.
	DialDeputy(ctx context.Context, deputy Deputy) (net.Conn, error)
}
