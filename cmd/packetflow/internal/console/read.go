package console

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// IsTerminal reports whether a person types at in, which may be nil.
func IsTerminal(in *os.File) bool { return in != nil && term.IsTerminal(int(in.Fd())) }

// Read reads only once something is there, so that ending ctx leaves no read behind to take the user's next line.
func Read(ctx context.Context, in *os.File, p []byte) (int, error) {
	for ctx.Err() == nil {
		if readable(int(in.Fd()), 20*time.Millisecond) {
			return in.Read(p)
		}
	}
	return 0, context.Cause(ctx)
}

// readable uses select, because poll does not work on a terminal on macOS.
func readable(fd int, wait time.Duration) bool {
	var set unix.FdSet
	set.Set(fd)
	limit := unix.NsecToTimeval(wait.Nanoseconds())
	n, err := unix.Select(fd+1, &set, nil, nil, &limit)
	return err == nil && n > 0
}
