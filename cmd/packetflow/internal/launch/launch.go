// Package launch finds and starts the other processes that this executable can
// be: the controller, the local agent and the script runner.
package launch

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent"
	"github.com/packetflow/packetflow/transport/daemon"
)

// The hidden subcommands.
const (
	controllerCommand = "__controller"
	agentCommand      = "__agent"
	scriptCommand     = "__script"
)

// Install is this executable and the user's home for it.
type Install struct {
	// Home is PACKETFLOW_HOME, made absolute.
	Home string
	// Build and Stamp order executables: the newer one's controller is the one that runs.
	Build int64
	Stamp api.Stamp
}

// Find reads the environment, and touches nothing.
func Find() (Install, error) {
	home := os.Getenv("PACKETFLOW_HOME")
	if home == "" {
		home = "~/.packetflow"
	}
	if rest, ok := strings.CutPrefix(home, "~/"); ok {
		user, err := os.UserHomeDir()
		if err != nil {
			return Install{}, jobs.Errorf(jobs.CodeInvalid, "%v: set it, or set PACKETFLOW_HOME", err)
		}
		home = filepath.Join(user, rest)
	}
	home, err := filepath.Abs(home)
	if err != nil {
		return Install{}, err
	}
	stamp, err := ownStamp()
	if err != nil {
		return Install{}, fmt.Errorf("read this program's own file: %w", err)
	}
	return Install{Home: home, Build: controller.Build(), Stamp: stamp}, nil
}

func (i Install) address() daemon.Address { return daemon.Address{Dir: i.Home, Name: "controller"} }

// Dial connects to the controller, and starts it if need be.
func (i Install) Dial(ctx context.Context) (net.Conn, error) {
	env := append(slices.DeleteFunc(os.Environ(), withheld), "PACKETFLOW_HOME="+i.Home)
	conn, err := daemon.Start(ctx, i.address(), remoteagent.Self(controllerCommand), env)
	if err != nil {
		return nil, fmt.Errorf("start the controller in %s: %w", i.Home, err)
	}
	return conn, nil
}

// DialRunning connects to the controller, or fails with daemon.ErrNotRunning.
func (i Install) DialRunning(ctx context.Context) (net.Conn, error) {
	return daemon.Dial(ctx, i.address())
}

// withheld reports whether a variable stays out of the controller's own
// environment, which others can read and its children inherit. Keys travel
// with each request instead.
func withheld(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	switch strings.ToUpper(name) {
	case "HOME", "USER", "LOGNAME", "SHELL", "PATH", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR",
		// For building another platform's agent.
		"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOENV", "GOFLAGS", "GOTOOLCHAIN",
		"GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB":
		return false
	}
	return true
}
