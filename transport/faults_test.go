package transport

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/netfault"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
)

func TestJobOutlivesABrokenLink(t *testing.T) {
	t.Parallel()
	for name, breakLink := range map[string]func(*box){
		"cut":        func(b *box) { b.proxy.Refuse(); b.proxy.Cut() },
		"black hole": func(b *box) { b.proxy.Blackhole() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t, sshd.Options{})
			l := b.connect()
			defer l.Hold()()
			root := t.TempDir()
			result := follow(t, l.Host(), shellJob(t, l.Host(), root, gated))
			rig.Eventually(t, "the job to start", exists(filepath.Join(root, "started")))

			breakLink(b)
			read := make(chan error, 1)
			go func() {
				_, err := fs.ReadFile(l.Files(limited(t), root), "started")
				read <- err
			}()
			awaitState(t, l, PhaseReconnecting, "")
			write(t, filepath.Join(root, "go"), "")
			b.proxy.Restore()

			wantResult(t, result(), jobs.Completed, "once")
			must(t, <-read)
			if b.uploads() != 1 {
				t.Errorf("%d uploads", b.uploads())
			}
		})
	}
}

func TestCloseDoesNotWaitForASilentComputer(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	l := b.connect()
	job := shellJob(t, l.Host(), b.Home, "true")
	b.proxy.Blackhole()
	result := follow(t, l.Host(), job)
	l.Close()
	wantError(t, result().Error, jobs.CodeUnreachable, "closed")
}

func TestRefusedLoginWaitsForAPerson(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	l := b.connect()
	defer l.Hold()()
	keys := filepath.Join(b.Home, ".ssh", "authorized_keys")
	must(t, os.Rename(keys, keys+".away"))
	b.proxy.Cut()
	awaitState(t, l, PhaseNeedsLogin, "")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := fs.ReadFile(l.Files(ctx, "~"), "file")
	wantError(t, err, jobs.CodeUnreachable)

	must(t, os.Rename(keys+".away", keys))
	must(t, l.Connect(limited(t), b.login))
	awaitState(t, l, PhaseUp, "")
}

func TestChangedHostKeyIsRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	b.target.HostKey = newBox(t, sshd.Options{}).HostKey
	wantError(t, b.link().Connect(limited(t), b.login), jobs.CodeUnreachable, b.Fingerprint)
}

// The agent says nothing while the last 500 kB of this request cross, which takes longer than a link may be silent.
func TestASlowUploadIsNotTakenForSilence(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{})
	l := b.connect()
	defer l.Hold()()
	before := b.proxy.Stats().Connections
	b.proxy.SetSpeed(netfault.Speed{BitsPerSecond: 240_000})
	wantOutput(t, l, b.Home, "echo whole #"+strings.Repeat("x", 750_000), "whole")
	if cuts := b.proxy.Stats().Connections - before; cuts > 0 {
		t.Errorf("the link was given up %d times", cuts)
	}
}

func TestTheServersKeepalivesDoNotHideAFrozenAgent(t *testing.T) {
	t.Parallel()
	b := newBox(t, sshd.Options{Config: []string{"ClientAliveInterval 1"}})
	l := b.connect()
	defer l.Hold()()
	hello, err := l.Host().Hello(limited(t))
	must(t, err)
	must(t, syscall.Kill(hello.PID, syscall.SIGSTOP))
	defer func() { must(t, syscall.Kill(hello.PID, syscall.SIGCONT)) }()
	awaitState(t, l, PhaseReconnecting, "")
}
