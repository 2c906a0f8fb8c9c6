// Package model calls model services. It speaks OpenAI's two protocols, and
// holds what every protocol shares: retries, limits, and care of the key.
package model

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/packetflow/packetflow/jobs"
)

// New returns a client for an endpoint that speaks OpenAI chat or Responses.
// Keep it for all of the endpoint's jobs: it holds the concurrency cap.
func New(endpoint jobs.Endpoint, key string) jobs.Replier {
	return Wrap(endpoint, key, (&openAI{endpoint: endpoint}).reply)
}

// Protocol makes one attempt at a reply, in one wire format. The client adds
// the key and turns a failed status into a ServiceError. The turn's Progress
// is never nil, and its messages are well formed and fit the context window.
// The client bounds each event of the stream, and the protocol bounds what it
// keeps of them with a Size.
//
// A ServiceError is retried or not by what it says, a jobs.Error is final,
// and any other error is a broken stream, which is retried.
type Protocol func(ctx context.Context, client *http.Client, turn jobs.Turn) (jobs.Message, jobs.Usage, error)

// Wrap makes a whole client of a Protocol.
func Wrap(endpoint jobs.Endpoint, key string, protocol Protocol) jobs.Replier {
	c := &client{service: newService(endpoint, key), protocol: protocol}
	if endpoint.Concurrency > 0 {
		c.slots = make(chan struct{}, endpoint.Concurrency)
	}
	return c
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

// CutOff is the error of a reply that the service ended early, for a reason in
// its own words.
func CutOff(reason string) error {
	advice := "reword the prompt or use another model"
	switch reason {
	case "length", "max_tokens", "max_output_tokens":
		advice = "raise the provider's max_output_tokens in config.toml, or ask for a shorter answer"
	case "model_length", "model_context_window_exceeded":
		advice = "set the provider's context_window in config.toml to the model's real size"
	}
	return jobs.Errorf(jobs.CodeFailed, "the model's reply was cut off (%s): %s", reason, advice)
}

type client struct {
	service
	protocol Protocol
	slots    chan struct{}
	answered atomic.Bool
	learned  memory[ask, ask]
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
