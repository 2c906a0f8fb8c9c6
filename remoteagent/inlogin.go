package remoteagent

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// busyLoginTime allows for a login host, where loading modules can be slow.
const busyLoginTime = 30 * time.Second

// inLogin becomes a program, named by its path, in the user's login environment.
func inLogin(self, argv []string) error {
	if len(argv) == 0 {
		return fmt.Errorf("%w: in-login needs a program", errUsage)
	}
	login := environ.Capture(context.Background(), process.Runner{Self: self}, environ.Parse(os.Environ()), busyLoginTime)
	return syscall.Exec(argv[0], argv, login.Vars.List())
}
