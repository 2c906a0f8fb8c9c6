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
	d.repo = filepath.Join(d.dir, "slug")
	d.env = append(os.Environ(), "PACKETFLOW_HOME="+d.state())
	if err := errors.Join(d.makeRepos(ctx), d.copyConfig()); err != nil {
		return err
	}
	d.say("The computer is an SSH server on loopback, with a clone of a small project.")
	d.added = true
	return d.show(ctx, d.server.AddArgs(computer, "slug")...)
}

func (d *demo) build(ctx context.Context) error {
	d.say("Building packetflow, and the two programs that it uploads.")
	d.bin = filepath.Join(d.dir, "bin")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", d.bin+"/",
		module+"/cmd/packetflow", module+"/cmd/packetflow-agent", module+"/cmd/packetflow-deputy")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = d.out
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
