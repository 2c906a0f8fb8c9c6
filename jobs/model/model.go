// Package model calls model services. It speaks OpenAI's two protocols, and
// holds what every protocol shares: retries, limits, and care of the key.
package model

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/packetflow/packetflow/jobs"
)

// Client is a jobs.Replier that can also take a conversation past the model's
// limits. The usage that its methods return is valid with an error too.
type Client interface {
	jobs.Replier
	// Next answers a jobs.AskModel question. Unlike Reply, it gives a reply that
	// hit the length limit, marked as Cut. When dropping tool output no longer
	// makes room, it gives a Compaction, which the caller applies before it asks again.
	Next(ctx context.Context, turn jobs.Turn) (jobs.Answer, jobs.Usage, error)
	// Compact summarises a conversation, however short. focus may say what matters most.
	Compact(ctx context.Context, turn jobs.Turn, focus string) (jobs.Answer, jobs.Usage, error)
	// Survey asks a local server how it runs a model, and later requests keep to that.
	// Call it once for a job. It fails only if the context is too short to work in.
	Survey(ctx context.Context, model string) (jobs.ModelServer, error)
}

// NewClient returns a client that speaks protocol, or if that is nil the
// endpoint's OpenAI API. Keep it for all of the endpoint's jobs: it holds the
// concurrency cap. KeysOf gives the keys, and each call takes the route of its context.
func NewClient(endpoint jobs.Endpoint, key string, protocol Protocol, headerKeys ...string) Client {
	if protocol == nil {
		protocol = (&openAI{endpoint: endpoint}).reply
	}
	c := &client{service: newService(endpoint, key, headerKeys), protocol: protocol}
	c.cache = semaphore.NewWeighted(wholeCache)
	c.surveying = make(chan struct{}, 1)
	if endpoint.Concurrency > 0 {
		c.slots = make(chan struct{}, endpoint.Concurrency)
	}
	return c
}

// New is NewClient for an endpoint that speaks OpenAI chat or Responses.
func New(endpoint jobs.Endpoint, key string) jobs.Replier { return NewClient(endpoint, key, nil) }

// Protocol makes one attempt at a reply, in one wire format. The client adds
// the key and turns a failed status into a ServiceError. The turn's Progress
// is never nil, and its messages are well formed and fit the context window.
// The client bounds each event of the stream, and the protocol bounds what it
// keeps of them with a Size.
//
// A ServiceError is retried or not by what it says, a jobs.Error is final,
// and any other error is a broken stream, which is retried. With a CutOff, the
// message is as much of the reply as came.
type Protocol func(ctx context.Context, client *http.Client, turn jobs.Turn) (jobs.Message, jobs.Usage, error)

// Wrap makes a whole client of a Protocol.
func Wrap(endpoint jobs.Endpoint, key string, protocol Protocol) jobs.Replier {
	return NewClient(endpoint, key, protocol)
}

// ServiceError is an error that the service sent.
type ServiceError struct {
	// Status is zero for an error inside a stream.
	Status int
	Body   string

	header http.Header
}

func (e *ServiceError) Error() string {
	if e.Status == 0 {
		return e.message()
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.message())
}

type client struct {
	service
	protocol Protocol
	// slots holds a token for each request in flight. It is nil if there is no cap.
	slots chan struct{}
	// answered says that the service has sent this client a response.
	answered atomic.Bool

	learned memory[terms, terms]   // by the terms that a turn has before any refusal
	rooms   memory[string, room]   // by job
	surveys memory[string, survey] // by model
	// surveying is held by the one survey that may be under way.
	surveying chan struct{}
	// cache holds the shares of the requests in flight, and cacheFilled says that the server's own has run out before.
	cache       *semaphore.Weighted
	cacheFilled atomic.Bool
}

// memory keeps what a service has taught a client about its models.
type memory[K comparable, V any] struct{ entries sync.Map }

func (m *memory[K, V]) get(key K, otherwise V) V {
	if value, ok := m.entries.Load(key); ok {
		return value.(V)
	}
	return otherwise
}

func (m *memory[K, V]) set(key K, value V) { m.entries.Store(key, value) }
