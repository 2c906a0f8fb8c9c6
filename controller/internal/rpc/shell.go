package rpc

import (
	"context"
	"encoding/json"
	"io"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Shell is the one call to which its client goes on sending: see Handlers.Input and Peer.Input.
var Shell = Method[api.Shell, jobs.ShellOutput, jobs.ShellExit]{"jobs.shell"}

// inputRoom holds a shell's whole window of data, and as many pulses and resizes.
const inputRoom = 2 * jobs.ShellWindow

// Input delivers what the client sends through Handlers.Input.
func (p *Peer) Input() <-chan jobs.ShellInput { return p.input }

func (p *Peer) deliver(ctx context.Context, item jobs.ShellInput) {
	select {
	case p.input <- item:
	case <-ctx.Done():
	}
}

func sendInput(ctx context.Context, conn io.Writer, input <-chan jobs.ShellInput) {
	for out := json.NewEncoder(conn); ; {
		select {
		case <-ctx.Done():
			return
		case item, open := <-input:
			if !open || out.Encode(clientMessage{Input: &item}) != nil {
				return // the reader of conn finds out why
			}
		}
	}
}
