package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

// whyUnconfined says why commands with these variables get no sandbox, or nil.
func (h *Host) whyUnconfined(vars environ.Vars) error {
	if vars[sandbox.Switch] == "off" {
		return errors.New(sandbox.Switch + " is off")
	}
	return h.probe()
}

// probeSandbox runs a confined command that opens two files for writing, of
// which one is allowed. It writes nothing, so a full disk cannot sway it.
func (h *Host) probeSandbox() error {
	if err := sandbox.Absent(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(h.life, time.Minute)
	defer cancel()
	const script = `true >/dev/null && echo runs; (true >>"$1") 2>/dev/null || echo confined`
	target := h.store.IdentityFile()
	var output strings.Builder
	_, err := h.runner.Run(ctx, process.Command{
		Path: "/bin/sh", Args: []string{"sh", "-c", script, "sh", target}, Dir: "/", Mark: "probe",
		Policy: sandbox.Policy{Confine: true, Devices: []string{"/dev/null"}},
		Stdout: &output, Stderr: &output,
	})
	switch {
	case err != nil:
		return err
	case output.String() == "runs\n":
		return errors.New("the kernel let a confined command write")
	case output.String() != "runs\nconfined\n":
		return fmt.Errorf("a confined command fails: %s", strings.TrimSpace(output.String()))
	}
	return nil
}

// probePrivateTemp runs a confined command that adds a file to a shared folder
// made for the purpose, which it can do only if that has been made private.
func (h *Host) probePrivateTemp() bool {
	ctx, cancel := context.WithTimeout(h.life, time.Minute)
	defer cancel()
	temp := placeTemp(newTempName(), "")
	defer removeTemp(temp.name)
	if temp.make() != nil {
		return false
	}
	exit, err := h.runner.Run(ctx, process.Command{
		Path: "/bin/sh", Args: []string{"sh", "-c", `true >"$1/file"`, "sh", temp.dir()}, Dir: "/", Mark: "probe",
		Policy: sandbox.Policy{Confine: true, Private: []string{temp.dir()}, Keep: temp.real},
	})
	return err == nil && exit.Code == 0
}
