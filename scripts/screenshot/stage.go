package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/scripts/internal/demosshd"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

const computer = "gpu-box"

//go:embed all:project
var project embed.FS

// stage is a laptop, a computer and a model, all within dir.
type stage struct {
	dir, binary, repo string
	server            *demosshd.Server
	model             *model.Server
	added             bool
}

func (s *stage) open() (err error) {
	if s.dir, err = os.MkdirTemp("", "packetflow-screenshot-"); err != nil {
		return err
	}
	if _, err = build.Program(s.dir, "packetflow-agent"); err != nil {
		return err
	}
	if s.binary, err = build.Program(s.dir, "packetflow"); err != nil {
		return err
	}
	if s.server, err = demosshd.Start(filepath.Join(s.dir, computer), []string{"PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh"}); err != nil {
		return err
	}
	s.model = model.Start(reply)
	s.repo = filepath.Join(s.dir, "slug")

	files, _ := fs.Sub(project, "project")
	state := filepath.Join(s.dir, ".packetflow")
	config := fmt.Sprintf("default_model = \"scripted/model\"\n[providers.scripted]\napi = \"openai-chat\"\nbase_url = %q\n", s.model.URL)
	config += "[prices.\"scripted/model\"]\ninput = 3\noutput = 15\n" // so that the view has costs to show
	err = errors.Join(s.server.Share(context.Background(), files, s.repo, "Add slug"),
		os.Mkdir(state, 0o700), os.WriteFile(filepath.Join(state, "config.toml"), []byte(config), 0o600))
	if err != nil {
		return err
	}
	s.added = true
	_, err = s.packetflow(s.server.AddArgs(computer, "slug")...)
	return err
}

func (s *stage) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.repo
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func (s *stage) packetflow(args ...string) ([]byte, error) {
	output, err := s.command(s.binary, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("packetflow %v: %w\n%s", args, err, exit.Stderr)
	}
	return output, err
}

// close ends the daemons, which would otherwise stay until idle.
func (s *stage) close() (err error) {
	if s.added {
		_, _ = s.packetflow("workflows", "stop", "all")
		var status api.ComputerStatus
		output, _ := s.packetflow("computers", "status", "--json", computer)
		_, err = s.packetflow("controller", "stop")
		if json.Unmarshal(output, &status) == nil && status.Agent != nil && status.Agent.PID > 0 {
			demosshd.EndDaemon(status.Agent.PID)
		}
	}
	if s.model != nil {
		s.model.Close()
	}
	if s.server != nil {
		err = errors.Join(err, s.server.Close())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
