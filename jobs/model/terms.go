package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
)

// terms are what a model's service demands of a request, beyond its API's rules. They
// change only what is sent, never the stored conversation, which may go on with another
// model. Most are learnt from a refusal, which costs no tokens, because one model's name
// is served by many services and what one of them needs another rejects.
type terms struct {
	model, effort string
	// alternate is set for a model that takes a user's message only after a reply.
	alternate bool
	// ids is the form that the ids of tool calls must have.
	ids history.IDForm
	// reasoned is set if every reply must have reasoning_content, and signed if every call needs a thought signature.
	reasoned, signed bool
	// forgetful is set once the service has refused the model's earlier reasoning. It lasts for one turn.
	forgetful bool
	limit     replyLimit
}

// mistralModel matches Mistral's families, whoever serves them. They all want roles to alternate.
var mistralModel = lazy.Regexp(`(?i)(mi[sx]|devs|codes|minis|magis)tral`)

// firstTerms are those that are known before a service has been asked.
func (c *client) firstTerms(turn jobs.Turn) terms {
	t := terms{model: turn.Model, effort: turn.Effort, alternate: mistralModel().MatchString(turn.Model)}
	t.limit.setting = c.MaxOutput
	if c.API != jobs.APIOpenAIChat { // there, Kimi's models need their own odd ids back
		t.ids = history.PortableID
	}
	return t
}

// learn passes on to later turns what one has added to the terms that it started with.
func (c *client) learn(first, known, agreed terms) {
	agreed.forgetful = false
	if agreed != known {
		c.learned.set(first, agreed)
	}
}

// concede is terms.concede, with the user told of the change.
func (x *exchange) concede(t *terms, f fault, err error, messages []jobs.Message) bool {
	notice, ok := t.concede(f, err, messages)
	if notice != "" {
		x.notice(notice)
	}
	return ok
}

// concede changes the terms to meet a refusal, and reports whether that is worth another request.
// The notice is for the user, and is empty if the change costs nothing. Every case
// moves the terms one way, so a service that refuses everything is not asked for ever.
func (t *terms) concede(f fault, err error, messages []jobs.Message) (notice string, ok bool) {
	if notice, ok := t.limit.concede(f, err); ok {
		return notice, true
	}
	if !t.alternate && mentions(err, "after role 'tool'", "invalid_request_message_order", "roles must alternate") {
		t.alternate = true // Mistral. A chat template that refuses is a 500 at llama.cpp, so any status counts
		return "", true
	}
	hasReasoning := slices.ContainsFunc(messages, func(m jobs.Message) bool { return m.Opaque != nil })
	switch {
	case t.ids < history.ShortID && mentions(err, "with a length of 9", "alphanumeric strings with length 9"): // Mistral
		t.ids = history.ShortID
	case f != faultRequest:
		return "", false
	case t.ids < history.PortableID && mentions(err, "tool_use.id", "tool_use_id", "tooluseid", "id': string too long"): // Claude, OpenAI
		t.ids = history.PortableID
	case mentions(err, "reasoning_content", "reasoning content") && mentions(err, "must be passed back", "missing"): // DeepSeek, Kimi
		changed := !t.reasoned
		t.reasoned = true
		return "", changed
	case !t.signed && mentions(err, "missing a thought_signature"): // Gemini
		t.signed = true
	case !t.forgetful && hasReasoning && mentions(err, "signature", "encrypted"):
		t.forgetful = true
		return "the service no longer accepts the model's earlier reasoning; going on without it", true
	case t.effort != "" && mentions(err, "effort", "thinking", "reasoning"):
		refused := t.effort
		t.effort = map[string]string{"max": "xhigh", "xhigh": "high"}[refused]
		return fmt.Sprintf("%s does not take effort %s; using %s", t.model, refused, cmp.Or(t.effort, "its default")), true
	default:
		return "", false
	}
	return "", true
}

// shape returns a tidy turn as the service takes it.
func (t terms) shape(turn jobs.Turn, api jobs.API) jobs.Turn {
	turn.Effort, turn.MaxOutput = t.effort, t.limit.tokens
	turn.Messages = history.FitIDs(turn.Messages, t.ids)
	if t.forgetful {
		history.Forget(turn.Messages)
	}
	if t.alternate {
		turn.Messages = history.Alternate(turn.Messages)
	}
	if api == jobs.APIOpenAIChat && (t.reasoned || t.signed) {
		for i, m := range turn.Messages {
			if m.Role == jobs.RoleAssistant {
				turn.Messages[i].Opaque = t.withStandIns(m)
			}
		}
	}
	return turn
}

// unsignedCall is what Google's documentation gives for a call that Gemini did not sign.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// withStandIns is a chat reply's opaque data, with a stand-in for any reasoning that the
// service demands and the reply lacks: it was interrupted, or came from another model.
func (t terms) withStandIns(m jobs.Message) json.RawMessage {
	kept := chatOpaque{CallExtras: map[int]json.RawMessage{}}
	_ = json.Unmarshal(m.Opaque, &kept) // most messages have none
	if t.reasoned && (kept.Content == nil || *kept.Content == "") {
		kept.Content = new(" ") // some of DeepSeek's models refuse an empty one
	}
	// Gemini signs only the first call of a reply.
	if t.signed && len(m.Calls) > 0 && !present(kept.CallExtras[0]) {
		kept.CallExtras[0] = json.RawMessage(unsignedCall)
	}
	data, _ := json.Marshal(kept) // it was JSON a moment ago
	return data
}
