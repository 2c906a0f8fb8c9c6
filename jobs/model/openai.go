package model

import (
	"context"
	"net/http"
	"slices"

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
		return jobs.Message{}, jobs.Usage{}, jobs.Errorf(jobs.CodeInvalid,
			"api %q cannot be called from here: use %q or %q, or let the controller make the call",
			o.endpoint.API, jobs.APIOpenAIChat, jobs.APIOpenAIResponses)
	}
	// Each refusal that names an optional field is met by sending the request again without it.
	omit := o.refused.get(turn.Model, nil)
	for {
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
