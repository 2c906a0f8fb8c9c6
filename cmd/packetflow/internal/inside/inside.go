// Package inside is the user's end of a shell in a job's folder.
package inside

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// Streams are what a shell is joined to.
type Streams struct {
	// In may be nil. It is not read before the shell has opened, so that a login can still ask its questions.
	In       *os.File
	Out, Err io.Writer
	// Opened hears of that moment.
	Opened func(jobs.ShellPlace) error
}

// Run runs a shell to its end.
func Run(ctx context.Context, controller client.Client, shell api.Shell, streams Streams) (jobs.ShellExit, error) {
	return newLine().run(ctx, controller, shell, streams)
}

// line carries the user's input to one shell, and no faster than the shell takes it.
type line struct {
	input chan jobs.ShellInput
	// untaken has an entry for each input that counts against jobs.ShellWindow.
	untaken chan struct{}
}

func newLine() line {
	return line{input: make(chan jobs.ShellInput), untaken: make(chan struct{}, jobs.ShellWindow)}
}

func (l line) run(ctx context.Context, controller client.Client, shell api.Shell, streams Streams) (jobs.ShellExit, error) {
	var reading sync.WaitGroup
	defer reading.Wait() // no read may be left to take a key that is meant for the next program
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	opened := false
	return controller.Shell(ctx, shell, l.input, func(item jobs.ShellOutput) (err error) {
		switch {
		case item.Opened != nil && !opened:
			opened = true
			err = streams.Opened(*item.Opened)
			reading.Go(func() { l.read(ctx, streams.In) })
		case item.Taken && len(l.untaken) > 0:
			<-l.untaken
		case len(item.Stdout) > 0:
			_, err = streams.Out.Write(item.Stdout)
		case len(item.Stderr) > 0:
			_, err = streams.Err.Write(item.Stderr)
		}
		return err
	})
}

// read sends all that in has, and then its end.
func (l line) read(ctx context.Context, in *os.File) {
	defer l.send(ctx, jobs.ShellInput{End: true})
	for buf := make([]byte, 32<<10); in != nil; {
		select {
		case l.untaken <- struct{}{}:
		case <-ctx.Done():
			return
		}
		n, err := console.Read(ctx, in, buf)
		if err != nil {
			return
		}
		l.send(ctx, jobs.ShellInput{Data: bytes.Clone(buf[:n])})
	}
}

func (l line) send(ctx context.Context, item jobs.ShellInput) {
	select {
	case l.input <- item:
	case <-ctx.Done():
	}
}
