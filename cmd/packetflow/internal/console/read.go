package console

import (
	"context"
	"os"
	"time"

	"golang.org/x/term"
)

// IsTerminal reports whether a person types at in, which may be nil.
func IsTerminal(in *os.File) bool { return in != nil && term.IsTerminal(int(in.Fd())) }

// Read reads only once something is there, so that ending ctx leaves no read behind.
func Read(ctx context.Context, in *os.File, p []byte) (int, error) {
	for ctx.Err() == nil {
		if readable(int(in.Fd()), 20*time.Millisecond) {
			return in.Read(p)
		}
	}
	return 0, context.Cause(ctx)
}
