// Command screenshot makes the README's picture of the Workflow View.
//
//	go run ./scripts/screenshot [docs/img/workflow-view.svg]
//
// The built packetflow runs a real workflow over SSH on loopback, in a
// pseudo-terminal, and its screen is written out cell by cell. Only the model
// is scripted, so no key is needed.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/vt"

	"github.com/packetflow/packetflow/testdata/rig/terminal"
)

const columns, rows = 108, 26

func main() {
	flag.Parse()
	if err := run(cmp.Or(flag.Arg(0), "docs/img/workflow-view.svg")); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run(path string) (err error) {
	var s stage
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(); err != nil {
		return err
	}
	if _, err := s.packetflow("workflows", "run", "--detach", "--computer", computer, "--budget", "400k", "harden"); err != nil {
		return err
	}
	window, err := terminal.Start(s.command(s.binary, "workflows"), columns, rows)
	if err != nil {
		return err
	}
	defer window.Close()
	// Each text must be on the screen before its keys are typed.
	for _, step := range [][2]string{
		{"running", terminal.Enter},
		{"tests/soak.sh", ""},
		{"bench.sh", "G" + strings.Repeat(terminal.Up, 6)},
		{"FAIL", ""},
	} {
		if _, err := window.Await(func(screen string) bool { return strings.Contains(screen, step[0]) }); err != nil {
			return fmt.Errorf("waiting for %q: %w", step[0], err)
		}
		if err := window.Type(step[1]); err != nil {
			return err
		}
	}
	var picture string
	window.Look(func(screen *vt.Emulator) { picture = svg(screen, "packetflow workflows") })
	return os.WriteFile(path, []byte(picture), 0o644)
}
