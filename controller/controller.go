// Package controller is the per-user daemon that runs workflows. It decides
// where and with what model, holds keys in memory, and remembers in the store.
// Each file here serves one group of package client's calls.
package controller

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
	"github.com/packetflow/packetflow/placement"
)

// Options sets a controller up.
type Options struct {
	// Home holds the configuration, the registry and the state.
	Home string
	// Build orders executables, and Stamp those of one Build. A newer client
	// replaces this controller, unless only the controller has a stamp.
	Build int64
	Stamp api.Stamp
	// Listener yields only the owner's connections. The caller closes it.
	Listener net.Listener
	// LocalAgent and ScriptRunner are the commands that run the agent's
	// subcommands and RunScript on this machine.
	LocalAgent, ScriptRunner []string
	// AgentSource is the module that agents for other platforms are built from.
	AgentSource fs.FS
}

const (
	// idleExit is how long a controller with nothing to do keeps its links warm.
	idleExit  = 15 * time.Minute
	idleCheck = 2 * time.Second
	// Transcripts expire a while after the start, which is a hot path, then daily.
	firstExpiry, laterExpiry = 10 * time.Second, 24 * time.Hour
)

var (
	errLeaving  = errors.New("the controller is idle or replaced")
	errShutdown = jobs.Errorf(jobs.CodeFailed, "the controller was stopped: unfinished runs go on when it next starts")
)

type controller struct {
	Options
	life    context.Context
	exit    context.CancelCauseFunc
	tasks   sync.WaitGroup
	started time.Time

	store   *store.Store
	pool    *placement.Pool
	gateway gateway.Gateway
	// recovery waits for the first client, whose environment it needs.
	recovery sync.Once
	// listings is each computer's project as it was last listed.
	listings memo[listingKey, []api.Workflow]
	// ready remembers the models that a computer has lately found usable.
	ready memo[string, time.Time]
	// repositories marks the roots that their last survey found in a git
	// repository, and under the very path that it was given.
	repositories memo[rootKey, bool]
	// starting has the ids of runs that are being prepared, and are not stored yet.
	starting memo[string, bool]
	// speaking holds the ids of the conversations whose next turn is starting.
	speaking memo[string, bool]

	mu       sync.Mutex
	live     map[string]*liveRun
	managers map[string]*manager.Manager
	calls    int
	lastUsed time.Time
}

// Serve runs the controller until ctx ends, or it is idle, stopped or
// replaced. Unfinished runs are left for the next one.
func Serve(ctx context.Context, options Options) error {
	db, err := store.Open(filepath.Join(options.Home, "state.db"))
	if err != nil {
		refuse(options.Listener, err)
		return err
	}
	c := &controller{
		Options: options, store: db, started: time.Now(), lastUsed: time.Now(),
		live: map[string]*liveRun{}, managers: map[string]*manager.Manager{},
		pool: placement.NewPool(placement.Options{
			Home: options.Home, Build: options.localAgentName(),
			LocalAgent: options.LocalAgent, AgentSource: options.AgentSource,
		}),
	}
	c.life, c.exit = context.WithCancelCause(ctx)
	defer c.exit(nil)
	c.tasks.Go(c.expireTranscripts)
	go c.accept(c.routes())
	c.waitUntilIdle()

	c.mu.Lock() // from here on, background starts nothing
	c.exit(errLeaving)
	c.mu.Unlock()
	c.tasks.Wait()
	c.pool.Close()
	return db.Close()
}

// refuse gives the client that started this controller the reason why it
// cannot serve.
func refuse(listener net.Listener, reason error) {
	served := make(chan struct{})
	go func() {
		defer close(served)
		if conn, err := listener.Accept(); err == nil {
			rpc.Refuse(conn, reason)
		}
	}()
	select {
	case <-served:
	case <-time.After(2 * time.Second):
	}
}

// accept serves connections until the listener is closed.
func (c *controller) accept(server *rpc.Server) {
	for {
		conn, err := c.Listener.Accept()
		if err != nil {
			c.exit(errLeaving)
			return
		}
		taken := c.background(func(ctx context.Context) {
			c.countCalls(1)
			defer c.countCalls(-1)
			server.Serve(ctx, conn)
		})
		if !taken {
			go server.Serve(c.life, conn) // admit turns it away
		}
	}
}

// background runs work that Serve waits for, unless the controller is ending.
func (c *controller) background(work func(context.Context)) (taken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.tasks.Go(func() { work(c.life) })
	return true
}

func (c *controller) countCalls(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls, c.lastUsed = c.calls+n, time.Now()
}

// admit sees each caller before its call.
func (c *controller) admit(caller rpc.Caller) bool {
	if caller.Replaces(c.Build, c.Stamp) {
		c.exit(errLeaving)
	}
	if c.life.Err() != nil {
		return false
	}
	c.recovery.Do(func() { c.recoverRuns(caller.Env) })
	for _, run := range c.running() {
		run.OfferKeys(caller.Env)
		if run.Waiting() == api.OnLogin {
			run.link.Offer(caller.Env)
		}
	}
	return true
}

// waitUntilIdle also returns when the controller is ended, or its home removed.
func (c *controller) waitUntilIdle() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-time.After(idleCheck):
		}
		c.mu.Lock()
		idle := c.calls == 0 && len(c.live) == 0 && time.Since(c.lastUsed) > idleExit
		c.mu.Unlock()
		if _, err := os.Stat(c.Home); idle || errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

func (c *controller) expireTranscripts() {
	for wait := firstExpiry; ; wait = laterExpiry {
		select {
		case <-c.life.Done():
			return
		case <-time.After(wait):
		}
		cfg, err := config.Load(c.Home)
		if err == nil && cfg.Limits.TranscriptDays > 0 {
			err = c.store.Expire(c.life, time.Now().AddDate(0, 0, -cfg.Limits.TranscriptDays))
		}
		if err != nil {
			log.Printf("expiring transcripts: %v", err)
		}
	}
}

func (c *controller) status(context.Context, *rpc.Peer, rpc.None) (api.Controller, error) {
	return api.Controller{Running: true, PID: os.Getpid(), Home: c.Home, Started: c.started, ActiveRuns: len(c.running())}, nil
}

func (c *controller) shutdown(ctx context.Context, peer *rpc.Peer, none rpc.None) (api.Controller, error) {
	defer c.exit(errShutdown)
	return c.status(ctx, peer, none)
}

// memo is a map that is safe for concurrent use.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) put(key K, value V) { m.entries.Store(key, value) }

// claim is put, unless the key is there already.
func (m *memo[K, V]) claim(key K, value V) (claimed bool) {
	_, taken := m.entries.LoadOrStore(key, value)
	return !taken
}

func (m *memo[K, V]) remove(key K) { m.entries.Delete(key) }

func (m *memo[K, V]) keys() (keys []K) {
	for key := range m.entries.Range {
		keys = append(keys, key.(K))
	}
	return keys
}

func (m *memo[K, V]) get(key K) V {
	entry, _ := m.entries.Load(key)
	value, _ := entry.(V)
	return value
}
