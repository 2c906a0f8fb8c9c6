package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/packetflow/packetflow/jobs"
)

// Fields that a request can do without. Most services ignore one that they do
// not know, and the strict ones name it in their refusal.
const (
	fieldCacheKey  = "prompt_cache_key"
	fieldCache     = "cache_control"
	fieldUsage     = "stream_options"
	fieldMaxTokens = "max_tokens" // gives way to max_completion_tokens
	fieldEncrypted = "encrypted"
)

var optionalFields = []string{fieldCacheKey, fieldCache, fieldUsage, fieldMaxTokens, fieldEncrypted}

// openAI is the Protocol of OpenAI's two APIs and of the services that copy them.
type openAI struct {
	endpoint jobs.Endpoint
	refused  memory[string, []string] // optional fields, by model
}

func (o *openAI) reply(ctx context.Context, client *http.Client, turn jobs.Turn) (jobs.Message, jobs.Usage, error) {
	send := o.chat
	switch o.endpoint.API {
	case jobs.APIOpenAIChat:
	case jobs.APIOpenAIResponses:
		send = o.responses
	default:
		return jobs.Message{}, jobs.Usage{}, jobs.Errorf(jobs.CodeInvalid, "api %q cannot be called from here: use %q or %q, or let the controller make the call",
			o.endpoint.API, jobs.APIOpenAIChat, jobs.APIOpenAIResponses)
	}
	for omit := o.refused.get(turn.Model, nil); ; {
		message, usage, err := send(ctx, client, turn, omit)
		if err == nil {
			o.refused.set(turn.Model, omit)
			return message, usage, nil
		}
		i := slices.IndexFunc(optionalFields, func(field string) bool { return mentions(err, field) && !slices.Contains(omit, field) })
		if i < 0 || classify(err) != faultRequest || statusOf(err) == 0 {
			return message, usage, err
		}
		omit = append(slices.Clip(omit), optionalFields[i])
	}
}

func (o *openAI) library(doer openai.HTTPDoer) *openai.Client {
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = strings.TrimRight(o.endpoint.BaseURL, "/"), doer
	config.EmptyMessagesLimit = math.MaxUint // keep-alive comments may go on for minutes
	return openai.NewClientWithConfig(config)
}

// withBody sends its own body in place of the library's, whose chat types have
// no room for the reasoning that services want back.
type withBody struct {
	client *http.Client
	body   []byte
}

func (w withBody) Do(req *http.Request) (*http.Response, error) {
	whole, err := http.NewRequestWithContext(req.Context(), req.Method, req.URL.String(), bytes.NewReader(w.body))
	if err != nil {
		return nil, err
	}
	whole.Header = req.Header
	return w.client.Do(whole)
}

// eachEvent passes a stream's events to handle, until it ends.
func eachEvent(next func() ([]byte, error), handle func(event []byte) error) error {
	for {
		event, err := next()
		var sent *openai.APIError
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &sent):
			body, _ := json.Marshal(sent)
			return &ServiceError{Body: string(body)}
		case err != nil:
			return err
		case event == nil: // an error event that the library could not read
			return &ServiceError{Body: "an error in the middle of the reply"}
		}
		if err := handle(event); err != nil {
			return err
		}
	}
}
