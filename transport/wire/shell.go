package wire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const methodShell method = "shell"

var _ jobs.Sheller = (*client)(nil)

func (c *client) Shell(
	ctx context.Context, shell jobs.Shell, input <-chan jobs.ShellInput, output func(jobs.ShellOutput) error,
) (jobs.ShellExit, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	reply, err := c.once(ctx, methodShell, shell, func(stream io.ReadWriter) ([]byte, error) {
		go sendInput(ctx, hangUp, stream, input)
		return readSeries(stream, func(f frame) error {
			item, err := decode[jobs.ShellOutput](f.payload)
			if err != nil {
				return err
			}
			return output(item)
		})
	})
	if errors.Is(err, jobs.ErrInterrupted) {
		err = jobs.ErrShellCut
	}
	return decodeReply[jobs.ShellExit](reply, err)
}

func sendInput(ctx context.Context, hangUp func(), stream io.Writer, input <-chan jobs.ShellInput) {
	for {
		select {
		case <-ctx.Done():
			return
		case item, open := <-input:
			if !open {
				hangUp()
				return
			}
			if writeJSON(stream, frameItem, item) != nil {
				return // the reader of the stream finds out why
			}
		}
	}
}

func dispatchShell(in *incoming, host jobs.Host) error {
	sheller, ok := host.(jobs.Sheller)
	if !ok {
		return jobs.Errorf(jobs.CodeInvalid, "this agent opens no shells")
	}
	shell, err := decode[jobs.Shell](in.params)
	if err != nil {
		return err
	}
	input := make(chan jobs.ShellInput)
	go in.receiveInput(input)
	exit, err := sheller.Shell(in.ctx, shell, input, func(item jobs.ShellOutput) error {
		return writeJSON(in.stream, frameItem, item)
	})
	if err != nil {
		return err
	}
	return writeJSON(in.stream, frameDone, exit)
}

// receiveInput ends the call when the client hangs up or falls silent. An SSH
// server may take hours to notice that a laptop has gone.
func (in *incoming) receiveInput(input chan<- jobs.ShellInput) {
	defer in.cancel()
	silence := time.AfterFunc(jobs.ShellSilence, in.cancel)
	defer silence.Stop()
	for {
		f, err := readFrame(in.stream)
		if err != nil {
			return
		}
		item, err := decode[jobs.ShellInput](f.payload)
		if err != nil {
			return
		}
		silence.Reset(jobs.ShellSilence)
		select {
		case input <- item:
		case <-in.ctx.Done():
			return
		}
	}
}
