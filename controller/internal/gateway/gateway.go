// Package gateway makes model calls on the controller, so that keys stay
// there. It adds Anthropic's protocol to those of jobs/model, and knows the
// usual providers.
package gateway

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

// checkLasts is how long a key's check is trusted: long enough for a burst of runs to share one,
// and short enough that a server which has stopped is found before a job waits for it.
const checkLasts = 5 * time.Minute

// Gateway shares model clients between runs. The zero value is ready to use.
type Gateway struct {
	mu      sync.Mutex
	clients map[account]model.Client
	checked map[check]time.Time
}

// account is what a service counts requests against.
type account struct {
	provider string
	endpoint jobs.Endpoint
	key      [sha256.Size]byte
}

// check is an account as one route reaches it.
type check struct {
	account
	route route.Route
}

func digest(key string, headerKeys []string) [sha256.Size]byte {
	return sha256.Sum256([]byte(key + "\x00" + strings.Join(headerKeys, "\x00")))
}

// Replier returns the client for a provider. Callers with the same settings
// and key get the same one, and so share its concurrency cap.
func (g *Gateway) Replier(provider string, endpoint jobs.Endpoint, key string, headerKeys ...string) model.Client {
	id := account{provider, endpoint, digest(key, headerKeys)}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clients == nil {
		g.clients = map[account]model.Client{}
	}
	if g.clients[id] == nil {
		var protocol model.Protocol // nil is OpenAI's
		if endpoint.API == jobs.APIAnthropic {
			protocol = anthropicProtocol(endpoint)
		}
		g.clients[id] = model.NewClient(endpoint, key, protocol, headerKeys...)
	}
	return g.clients[id]
}

// CheckKey is model.CheckKeys, with a success remembered for a few minutes.
func (g *Gateway) CheckKey(ctx context.Context, endpoint jobs.Endpoint, key string, headerKeys ...string) error {
	id := check{account{endpoint: endpoint, key: digest(key, headerKeys)}, route.Of(ctx)}
	g.mu.Lock()
	last := g.checked[id]
	g.mu.Unlock()
	if time.Since(last) < checkLasts {
		return nil
	}
	if err := model.CheckKeys(ctx, endpoint, key, headerKeys...); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.checked == nil {
		g.checked = map[check]time.Time{}
	}
	g.checked[id] = time.Now().Round(0) // by the wall clock, so that sleep counts
	return nil
}
