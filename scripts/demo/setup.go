package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/packetflow/packetflow/scripts/internal/demosshd"
)

const (
	computer = "gpu-box"
	module   = "github.com/packetflow/packetflow"
)

//go:embed all:sample
var sample embed.FS

func (d *demo) state() string { return filepath.Join(d.dir, "packetflow") }

func (d *demo) setUp(ctx context.Context) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("git is not installed")
	}
	if d.bin == "" {
		if err := d.build(ctx); err != nil {
			return err
		}
	}
	// The computer gets no variable of the user's but PATH, and so no key.
	d.server, err = demosshd.Start(filepath.Join(d.dir, computer), []string{"PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh"})
	if err != nil {
		return fmt.Errorf("start the SSH server: %w", err)
	}
	d.repo, d.env = filepath.Join(d.dir, "slug"), append(os.Environ(), "PACKETFLOW_HOME="+d.state())
	sshConfig := filepath.Join(d.dir, "ssh_config")
	const nothingOfTheUsers = "IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile /dev/null\n"
	err = errors.Join(d.makeRepos(ctx), d.copyConfig(), os.WriteFile(sshConfig, []byte(nothingOfTheUsers), 0o600))
	if err != nil {
		return err
	}
	d.say("The computer is an SSH server on loopback, with a clone of a small project.")
	d.added = true
	return d.show(ctx, "computers", "add", computer, "demo@127.0.0.1", "--port", strconv.Itoa(d.server.Port), "--root", "slug",
		"--identity", d.server.Identity, "--fingerprint", d.server.Fingerprint, "--ssh-config", sshConfig)
}

func (d *demo) build(ctx context.Context) error {
	d.say("Building packetflow, and the two programs that it uploads.")
	d.bin = filepath.Join(d.dir, "bin")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", d.bin+"/",
		module+"/cmd/packetflow", module+"/cmd/packetflow-agent", module+"/cmd/packetflow-deputy")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), d.out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	return nil
}

// makeRepos commits the sample here and clones it on the computer.
func (d *demo) makeRepos(ctx context.Context) error {
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	return d.server.Share(ctx, files, d.repo, "Add slug and its tests")
}

// copyConfig brings the user's own providers along for a review.
func (d *demo) copyConfig() error {
	if err := os.Mkdir(d.state(), 0o700); err != nil || !d.review {
		return err
	}
	own := os.Getenv("PACKETFLOW_HOME")
	if own == "" {
		own = filepath.Join(os.Getenv("HOME"), ".packetflow")
	}
	config, err := os.ReadFile(filepath.Join(own, "config.toml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(d.state(), "config.toml"), config, 0o600)
}
