package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// onInterrupt is what Ctrl-C does to a run that is being followed.
type onInterrupt int

const (
	detachOnInterrupt onInterrupt = iota
	cancelOnInterrupt
)

// follower shows one run until it ends or the user leaves. One goroutine owns it.
type follower struct {
	*invocation
	run      api.Run
	narrator narrator
	asker    asker
	// told is the last thing said of who drives the run.
	told string
}

// follow shows a run's header and progress, and then its result and outcome.
// ctx is the command's, which the first Ctrl-C ends.
func (c *invocation) follow(ctx context.Context, run api.Run, mode onInterrupt) error {
	f := &follower{invocation: c, run: run, narrator: narrator{jobLines: !c.Err.Redraw}, asker: asker{invocation: c}}
	s := c.Err.Style()
	c.progress.Print(s.RunHeader(run) + f.narrator.warnings(s, run))
	if mode == cancelOnInterrupt || run.HandingOff || present.HandedOff(run.RunSummary) {
		c.progress.Print(f.custody())
	}
	if c.Session != nil && run.Status == api.Running && ctx.Err() == nil {
		c.Session.Background(run)
		return report(c, run, func(present.Style) string { return "" })
	}
	c.progress.Print("\n")

	err := f.watch(ctx)
	if errors.Is(err, errInterrupted) && mode == cancelOnInterrupt {
		err = f.cancel()
	}
	c.progress.Draw(nil)
	switch {
	case err == nil:
		return f.conclude()
	case !errors.Is(err, errInterrupted):
		return fmt.Errorf("%w\nFollow the run again with `%s`", err, c.typed("workflows attach", run.ID))
	}
	var exit error
	if mode == cancelOnInterrupt {
		exit = exitCancelled
		c.progress.Print(c.stopPending(s, f.run))
	} else {
		c.progress.Print("Detached. The run goes on.\n" + c.NextSteps(s, f.run))
	}
	return cmp.Or(report(c, f.run, func(present.Style) string { return "" }), exit)
}

// custody says whether the run needs this machine, unless that is no news.
func (f *follower) custody() string {
	text := f.Err.Style().Custody(f.run, f.typed)
	if text == "" || text == f.told {
		return ""
	}
	f.told = text
	return text
}

// cancel stops the run and waits for it to end, or for another Ctrl-C.
func (f *follower) cancel() error {
	ctx, done := f.untilInterrupt()
	defer done()
	f.note("Stopping the run. Press Ctrl-C again to leave without waiting.")
	stopped := make(chan struct{})
	stopping, giveUp := context.WithCancelCause(f.attached)
	watching, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		defer close(stopped)
		if _, err := f.Client.Stop(stopping, api.Stop{RunRef: api.RunRef{Run: f.run.ID}}); err != nil {
			fail(err)
		}
	}()
	err := f.watch(watching)
	if errors.Is(err, errInterrupted) {
		err = cmp.Or(f.awaitStopTaken(), err)
	}
	giveUp(nil)
	<-stopped
	if f.run.Status != api.Running {
		return nil
	}
	return err
}

// awaitStopTaken waits until the controller has the stop, which a quick second Ctrl-C must not lose.
func (f *follower) awaitStopTaken() error {
	limit := time.Now().Add(5 * time.Second)
	for f.run.Status == api.Running && !f.run.StopRequested {
		run, err := f.Client.Show(f.attached, api.RunRef{Run: f.run.ID})
		if err != nil {
			return err
		}
		if time.Now().After(limit) {
			return errors.New("the controller has not taken the stop")
		}
		f.run = run
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// watch shows the run until it ends, or until ctx does.
func (f *follower) watch(ctx context.Context) error {
	if f.run.Status != api.Running {
		return nil
	}
	updates, ended := make(chan api.Run), make(chan error, 1)
	ref := api.RunRef{Run: f.run.ID}
	go func() {
		_, err := f.Client.Watch(ctx, ref, func(run api.Run) { updates <- run })
		ended <- err
	}()
	defer f.asker.withdraw()

	// Drawing waits for the clock, so a busy run costs no more than a quiet one.
	var frames <-chan time.Time
	if f.Err.Redraw {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		frames = ticker.C
	}
	for {
		select {
		case f.run = <-updates:
		case <-f.asker.done:
			f.asker.withdraw()
		case <-frames:
			if !f.asker.busy() {
				f.progress.Draw(f.liveLines())
			}
			continue
		case err := <-ended:
			return cmp.Or(context.Cause(ctx), err)
		}
		f.asker.dropSettled(f.run)
		if !f.asker.busy() {
			if present.HandedOff(f.run.RunSummary) && f.run.Seen.IsZero() && f.run.WaitingOn != api.OnKey {
				f.progress.Print(f.custody())
			}
			f.progress.Print(f.narrator.news(f.Err.Style(), f.run))
			f.asker.next(ctx, f.run)
		}
	}
}

// liveLines draw the run's progress as it is now.
func (f *follower) liveLines() []string {
	const mostRows = 30
	// The cursor takes a row, and a full row wraps on some terminals.
	_, height := f.Err.Size()
	s := f.Err.Style()
	s.Width--
	return s.Progress(f.run, time.Now(), min(height-2, mostRows))
}

// conclude prints an ended run's result and outcome, and gives its exit code.
func (f *follower) conclude() error {
	s, run := f.Err.Style(), f.run
	closing := f.narrator.news(s, run)
	if f.Err.Redraw {
		for _, line := range f.liveLines() {
			closing += line + "\n"
		}
	}
	if closing != "" || len(run.Jobs) > 0 {
		f.progress.Print(closing + "\n")
	}
	var result string
	err := report(f.invocation, run, func(out present.Style) string {
		if f.Out.Terminal {
			result = out.Result(run)
			return result
		}
		result, _ = present.ResultText(run)
		if result != "" && !strings.HasSuffix(result, "\n") {
			result += "\n"
		}
		return result
	})
	if result != "" && f.Out.Terminal {
		f.progress.Print("\n")
	}
	f.progress.Print(s.Outcome(run) + f.NextSteps(s, run))
	return cmp.Or(err, runExit(run))
}
