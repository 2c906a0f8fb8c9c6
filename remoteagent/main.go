// Package remoteagent is the program that does jobs on a computer.
package remoteagent

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// Main runs the subcommand in args, and returns the exit code. self is the
// argv that calls Main again in a new process, such as Self returns.
func Main(self, args []string) int {
	if len(args) > 0 && args[0] == process.KeepSubcommand {
		return process.Keep(args[1:])
	}
	err := run(self, args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "packetflow-agent:", err)
	if errors.Is(err, errUsage) {
		fmt.Fprint(os.Stderr, "\n", usage)
		return 2
	}
	return 1
}

// Self is the argv that runs this program again with args. On Linux it still
// does so after the program's file has been replaced.
func Self(args ...string) []string {
	path := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		path, _ = os.Executable()
	}
	return append([]string{path}, args...)
}
