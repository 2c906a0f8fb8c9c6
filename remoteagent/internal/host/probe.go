package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

// probeSandbox runs a confined command that opens two files for writing, of
// which one is allowed. It writes nothing, so a full disk cannot sway it.
func (h *Host) probeSandbox() error {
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
