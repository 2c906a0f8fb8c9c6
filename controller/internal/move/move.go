// Package move carries work between the user's checkout and a computer. Both
// are reached as a jobs.Host, whose agents do all the git work, so this
// package only agrees what to send and pipes it across. For a local run here
// and there are the same Host. The one exception is a commit in the user's
// name, which needs their own environment.
package move

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

// Diff writes a change's whole patch, binary files included. root is the run's.
func Diff(ctx context.Context, there jobs.Host, root string, change jobs.Change, w io.Writer) error {
	return there.Diff(ctx, root, change.Base, change.Commit, w)
}

// maxCuts ends a transfer that the link never stays up long enough to finish.
const maxCuts = 10

// transfer streams a pack from one Host into receive, and starts over when
// the link is cut. It returns the bytes of the try that succeeded.
func transfer(ctx context.Context, from jobs.Host, req jobs.Pack, receive func(io.Reader) error) (int64, error) {
	for cuts := 0; ; cuts++ {
		sent, err := pipe(ctx, from, req, receive)
		if !errors.Is(err, jobs.ErrInterrupted) {
			return sent, err
		}
		if cuts == maxCuts {
			return 0, jobs.Errorf(jobs.CodeUnreachable, "%v, %d times over: try again on a steadier connection", err, cuts+1)
		}
	}
}

var errNotNeeded = errors.New("the receiver has finished")

func pipe(ctx context.Context, from jobs.Host, req jobs.Pack, receive func(io.Reader) error) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r, w := io.Pipe()
	counted := &counter{w: w}
	packed := make(chan error, 1)
	go func() {
		err := from.Pack(ctx, req, counted)
		packed <- err
		_ = w.CloseWithError(err)
	}()
	err := receive(r)
	// A sender that failed first is the cause of whatever the receiver says.
	if len(packed) > 0 && err != nil {
		if packErr := <-packed; packErr != nil {
			return 0, fmt.Errorf("cannot read the work in %s: %w", req.Dir, packErr)
		}
		return 0, err
	}
	cancel(errNotNeeded)
	_ = r.CloseWithError(errNotNeeded)
	<-packed
	return counted.bytes, err
}

type counter struct {
	w     io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.bytes += int64(n)
	return n, err
}
