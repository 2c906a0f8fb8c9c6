package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
)

// Deputy is the way to the controller on a computer that drives handed-off runs.
// On Slurm it lives on the login host. Its calls wait as those of a Host do, and
// take no allocation.
type Deputy struct {
	link *Link
	// name follows from the host key, which tells apart machines that share a home folder.
	name     string
	programs *agentbin.Finder
}

// Deputy returns nil for a link that does not go over SSH.
func (l *Link) Deputy() *Deputy { return l.deputy }

// LoginHost is the agent on the host that the link logs in to. That is Host,
// except on Slurm, where it takes no allocation and runs no job.
func (l *Link) LoginHost() jobs.Host { return l.client(needLoginHost) }

// State is the link's, but up whenever the login host answers, whatever goes on in Slurm's queue.
func (d *Deputy) State() (State, <-chan struct{}) {
	l := d.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.Phase == PhaseQueued || l.standIn.alive() {
		return State{Phase: PhaseUp}, l.changed
	}
	return l.state, l.changed
}

func (d *Deputy) agent() jobs.Deputies { return d.link.LoginHost().(jobs.Deputies) }

// Dial connects to the deputy, and starts it if need be. If it has never run
// there, build is started, unless that is empty or not installed: then the call
// or the first read fails with jobs.CodeNotFound. The caller holds the link.
func (d *Deputy) Dial(ctx context.Context, build string) (net.Conn, error) {
	return d.agent().DialDeputy(ctx, jobs.Deputy{Name: d.name, Build: build})
}

// Build names this installation's deputy for the computer, which it compiles if it must.
func (d *Deputy) Build(ctx context.Context, login Login) (string, error) {
	program, err := d.program(ctx, login)
	if err != nil {
		return "", err
	}
	return program.Build(), nil
}

func (d *Deputy) program(ctx context.Context, login Login) (agentbin.Binary, error) {
	hello, err := d.link.LoginHost().Hello(ctx)
	if err != nil {
		return agentbin.Binary{}, err
	}
	return d.programs.Find(ctx, hello.Platform, login.Env, d.notifier(login))
}

func (d *Deputy) notifier(login Login) func(string) {
	return func(text string) {
		if login.Notice != nil {
			login.Notice(d.link.name + ": " + text)
		}
	}
}

// maxUploads ends an upload that the link never stays up long enough to finish.
const maxUploads = 10

// Install uploads the deputy that Build names, and tells the user how far it is.
func (d *Deputy) Install(ctx context.Context, login Login) error {
	program, err := d.program(ctx, login)
	if err != nil {
		return err
	}
	data, err := program.Bytes(true)
	if err != nil {
		return err
	}
	for range maxUploads {
		err = d.agent().InstallDeputy(ctx, program.SHA256, &upload{Reader: bytes.NewReader(data), notice: d.notifier(login)})
		if !errors.Is(err, jobs.ErrInterrupted) {
			return err
		}
	}
	return jobs.Errorf(jobs.CodeUnreachable, "the upload of the deputy was cut %d times: try again on a steadier connection", maxUploads)
}

// upload is the deputy's bytes on their way. It tells the user of its start, and then of each tenth, at most once a second.
type upload struct {
	*bytes.Reader
	notice func(string)
	told   time.Time
	tenths int64
}

func (u *upload) Read(p []byte) (int, error) {
	tenths := 10 * (u.Size() - int64(u.Len())) / u.Size()
	text := fmt.Sprintf("uploading the deputy, which drives handed-off runs (%.1f MB)", float64(u.Size())/1e6)
	switch {
	case u.told.IsZero():
		u.notice(text)
		u.told = time.Now()
	case tenths > u.tenths && time.Since(u.told) >= time.Second:
		u.notice(fmt.Sprintf("%s: %d%%", text, 10*tenths))
		u.told = time.Now()
		u.tenths = tenths
	}
	return u.Reader.Read(p)
}
