// Command manual writes the man page and the shell completions for a release.
// It asks a built packetflow for both, so they cannot differ from its help.
//
//	manual PROGRAM DIR
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// completions are named as each shell looks for them.
var completions = map[string]string{"bash": "packetflow.bash", "zsh": "_packetflow", "fish": "packetflow.fish"}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: manual PROGRAM DIR")
		os.Exit(2)
	}
	if err := write(program(os.Args[1]), os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(packetflow program, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "completions"), 0o755); err != nil {
		return err
	}
	for shell, name := range completions {
		script, err := packetflow.output("completion", shell)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "completions", name), []byte(script), 0o644); err != nil {
			return err
		}
	}
	page, err := packetflow.manPage()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "packetflow.1"), []byte(page), 0o644)
}

// program is the path of packetflow.
type program string

func (p program) output(args ...string) (string, error) {
	cmd := exec.Command(string(p), args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(text), nil
}
