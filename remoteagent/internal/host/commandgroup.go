package host

import (
	"context"
	"sync"
)

// commandGroup is the commands that a job is running. Some run in the background,
// and none may still be writing when the job's work is committed, whatever became
// of its driver. The zero commandGroup is ready to use.
type commandGroup struct {
	mu      sync.Mutex
	running map[context.Context]context.CancelFunc
	ended   bool
	left    sync.WaitGroup
}

// join returns the context for one command, which calls done when it is over.
func (g *commandGroup) join(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		cancel()
		return ctx, cancel
	}
	if g.running == nil {
		g.running = map[context.Context]context.CancelFunc{}
	}
	g.running[ctx] = cancel
	g.left.Add(1)
	return ctx, sync.OnceFunc(func() {
		cancel()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.running, ctx)
		g.left.Done()
	})
}

func (g *commandGroup) hasEnded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ended
}

// end stops every command, waits for them, and lets no other start.
func (g *commandGroup) end() {
	g.mu.Lock()
	g.ended = true
	for _, cancel := range g.running {
		cancel()
	}
	g.mu.Unlock()
	g.left.Wait()
}
