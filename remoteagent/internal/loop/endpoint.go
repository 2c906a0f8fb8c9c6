package loop

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

type account struct {
	endpoint jobs.Endpoint
	// keys are the values of all its variables, joined.
	keys string
}

// clients are shared by all jobs, so that an endpoint's concurrency cap holds
// across them.
var clients = struct {
	sync.Mutex
	of map[account]model.Client
}{of: map[account]model.Client{}}

func client(m jobs.Model, getenv func(string) string) (model.Client, error) {
	a, err := accountOf(m, getenv)
	if err != nil {
		return nil, err
	}
	clients.Lock()
	defer clients.Unlock()
	if clients.of[a] == nil {
		key, headerKeys := model.KeysOf(a.endpoint, getenv)
		clients.of[a] = model.NewClient(a.endpoint, key, nil, headerKeys...)
	}
	return clients.of[a], nil
}

func accountOf(m jobs.Model, getenv func(string) string) (account, error) {
	a := account{endpoint: *m.Endpoint}
	if a.endpoint.API == jobs.APIAnthropic {
		return a, jobs.Errorf(jobs.CodeInvalid,
			`provider %s: a computer can call only OpenAI-compatible services itself; remove from = "computer"`, m.Provider)
	}
	for _, name := range a.endpoint.KeyNames() {
		key := strings.TrimSpace(getenv(name))
		if key == "" {
			return a, jobs.Errorf(jobs.CodeAuth,
				"provider %s: %s is not set on the computer; export it in the login profile there", m.Provider, name)
		}
		a.keys += key + "\x00"
	}
	return a, nil
}

// Check reports whether the key of a model that the computer calls itself is
// set and accepted, and its context long enough. Any other model passes.
func Check(ctx context.Context, m jobs.Model, getenv func(string) string) error {
	if m.Endpoint == nil {
		return nil
	}
	a, err := accountOf(m, getenv)
	if err != nil {
		return err
	}
	key, headerKeys := model.KeysOf(a.endpoint, getenv)
	if err := model.CheckKeys(route.With(ctx, route.From(getenv)), a.endpoint, key, headerKeys...); err != nil {
		return err
	}
	_, err = Survey(ctx, m, getenv)
	return err
}

// surveyLimit keeps a model that is slow to load from passing for a computer that
// does not answer. The job's own survey then waits for it, and judges its context.
const surveyLimit = time.Minute

// Survey asks the server of a model that the computer calls itself how it runs that
// model. It fails if the context is too short to work in.
func Survey(ctx context.Context, m jobs.Model, getenv func(string) string) (jobs.ModelServer, error) {
	if m.Endpoint == nil {
		return jobs.ModelServer{}, nil
	}
	c, err := client(m, getenv)
	if err != nil {
		return jobs.ModelServer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	return c.Survey(route.With(ctx, route.From(getenv)), m.Name)
}

// Ollama describes the computer's Ollama. It is nil if none is running.
func Ollama(ctx context.Context, getenv func(string) string) *jobs.Ollama {
	return model.Ollama(ctx, getenv)
}
