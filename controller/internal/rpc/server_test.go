package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

var echo = Method[string, int, string]{"echo"}

type echoHandler = func(context.Context, *Peer, string, func(int) error) (string, error)

// call makes one call to a server that lives as long as life, and waits for both ends.
func call(ctx, life context.Context, admit bool, handle echoHandler, on Handlers[int]) (string, error) {
	s := &Server{Admit: func(Caller) bool { return admit }}
	echo.Stream(s, handle)
	client, server := net.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { s.Serve(life, server) })
	return echo.Call(ctx, client, Caller{Attended: true}, "hello", on)
}

func TestACallCarriesItemsNoticesAndPrompts(t *testing.T) {
	var heard []string
	handle := func(ctx context.Context, peer *Peer, text string, send func(int) error) (string, error) {
		peer.Notice("waiting")
		peer.Notice("waiting")
		answer, err := peer.Ask(ctx, api.Prompt{Text: "who?"})
		return text + " " + answer, errors.Join(err, send(7))
	}
	reply, err := call(t.Context(), t.Context(), true, handle, Handlers[int]{
		Item:   func(n int) error { heard = append(heard, fmt.Sprint(n)); return nil },
		Notice: func(text string) { heard = append(heard, text) },
		Prompt: func(context.Context, api.Prompt) (string, error) { return "you", nil },
	})
	if reply != "hello you" || err != nil || !slices.Equal(heard, []string{"waiting", "7"}) {
		t.Errorf("%q, %v, after %q", reply, err, heard)
	}
}

func TestAHandlersPanicFailsOnlyItsCall(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	panics := func(context.Context, *Peer, string, func(int) error) (string, error) { panic("injected") }
	_, err := call(t.Context(), t.Context(), true, panics, Handlers[int]{})
	if err == nil || !strings.Contains(err.Error(), "injected") || !strings.Contains(logged.String(), "server_test.go") {
		t.Errorf("the caller got %v, and the log %q", err, &logged)
	}
}

func TestACallerLearnsWhyItsCallEnded(t *testing.T) {
	stopped, hungUp := jobs.Errorf(jobs.CodeFailed, "stopped"), errors.New("hung up")
	for name, c := range map[string]struct {
		turnedAway           bool
		exit, hangUp, wanted error
	}{
		"replaced": {turnedAway: true, wanted: ErrYield},
		"gone":     {exit: errors.New("idle"), wanted: ErrGone},
		"stopped":  {exit: stopped, wanted: stopped},
		"hung up":  {hangUp: hungUp, wanted: hungUp},
	} {
		ctx, hangUp := context.WithCancelCause(t.Context())
		life, exit := context.WithCancelCause(t.Context())
		_, err := call(ctx, life, !c.turnedAway, func(ctx context.Context, _ *Peer, _ string, _ func(int) error) (string, error) {
			if c.exit != nil {
				exit(c.exit)
			} else {
				hangUp(c.hangUp)
			}
			<-ctx.Done()
			return "", ctx.Err()
		}, Handlers[int]{})
		if err == nil || !strings.HasPrefix(err.Error(), c.wanted.Error()) {
			t.Errorf("%s: %v", name, err)
		}
		hangUp(nil)
		exit(nil)
	}
}
