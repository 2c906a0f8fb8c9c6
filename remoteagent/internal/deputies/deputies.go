// Package deputies installs, starts and keeps alive the controllers on a computer
// that drive handed-off runs. It knows nothing of what they do.
package deputies

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/daemon"
)

// programPrefix begins the name of a deputy's file, which ends in its build.
const programPrefix = "packetflow-deputy-"

// Manager is one agent's way to the deputies of its state folder.
type Manager struct {
	// State is the agent's folder, Build its build, and Self the argv that runs it again.
	State, Build string
	Self         []string
}

var _ jobs.Deputies = Manager{}

// word is the form of a deputy's name and of a build. Both become part of a path.
var word = lazy.Regexp(`^[0-9a-f]{16}$`)

func (m Manager) home(name string) string { return filepath.Join(m.State, "deputy", name) }

func (m Manager) program(build string) string {
	return filepath.Join(m.State, "bin", programPrefix+build)
}

func (m Manager) read(name, file string) string {
	text, _ := os.ReadFile(filepath.Join(m.home(name), file))
	return strings.TrimSpace(string(text))
}

// names lists the deputies that have run here.
func (m Manager) names() (names []string) {
	entries, _ := os.ReadDir(m.home(""))
	for _, entry := range entries {
		if word().MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// current is the build to start: the one on record, since the deputy's state may
// be of its format, and failing that the one that is offered.
func (m Manager) current(deputy jobs.Deputy) (string, error) {
	for _, build := range []string{m.read(deputy.Name, jobs.DeputyBuildFile), deputy.Build} {
		if _, err := os.Stat(m.program(build)); err == nil && word().MatchString(build) {
			return build, nil
		}
	}
	if m.read(deputy.Name, jobs.DeputyBuildFile) != "" && deputy.Build == "" {
		return "", jobs.Errorf(jobs.CodeFailed,
			"the deputy's program is gone from %s: any new run with --hand-off installs it again, and its runs then go on",
			filepath.Dir(m.program("")))
	}
	return "", jobs.Errorf(jobs.CodeNotFound, "there is no deputy")
}

// DialDeputy implements jobs.Deputies.
func (m Manager) DialDeputy(ctx context.Context, deputy jobs.Deputy) (net.Conn, error) {
	if !word().MatchString(deputy.Name) {
		return nil, jobs.Errorf(jobs.CodeInvalid, "%.40q cannot name a deputy", deputy.Name)
	}
	address := daemon.Address{Dir: m.home(deputy.Name), Name: "deputy"}
	if conn, err := daemon.Dial(ctx, address); !errors.Is(err, daemon.ErrNotRunning) {
		return conn, err
	}
	build, err := m.current(deputy)
	if err != nil {
		return nil, err
	}
	flags := []string{KeepCommand, "--state-dir", m.State, "--build", m.Build, "--name", deputy.Name, "--first", build}
	conn, err := daemon.Start(ctx, address, slices.Concat(m.Self, flags), os.Environ())
	if err != nil && ctx.Err() == nil {
		return nil, jobs.Errorf(jobs.CodeUnreachable, "%v", err)
	}
	return conn, err
}

// Wake starts the deputies that had unfinished runs on this host when they were
// last ended, as by a reboot.
func (m Manager) Wake(ctx context.Context) {
	host, _ := os.Hostname()
	for _, name := range m.names() {
		if m.read(name, jobs.DeputyAwakeFile) != host {
			continue
		}
		conn, err := m.DialDeputy(ctx, jobs.Deputy{Name: name})
		if err != nil {
			log.Printf("waking the deputy: %v", err)
			continue
		}
		_ = conn.Close()
	}
}
