package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
)

// sealed is the form of Message.Opaque. A conversation may change models, and
// one model's reasoning means nothing to another.
type sealed struct {
	API   jobs.API        `json:"api"`
	Model string          `json:"model"`
	Data  json.RawMessage `json:"data"`
}

// exchange is one call of a client, over all the requests that it takes.
type exchange struct {
	*client
	turn   jobs.Turn
	report *progress
	usage  jobs.Usage
	// budget is the most bytes of conversation to send, and shrunkBy the overflow that has lowered it, if any.
	budget   int
	shrunkBy string
	// crowdedOut counts the requests that found the server's cache full.
	crowdedOut int
	// underway says that the conversation has a reply already. So the endpoint has worked, even
	// if not for this process, and a failure to connect is an outage and not a wrong address.
	underway bool
	// fault is that of the last request that failed.
	fault fault
}

func (c *client) newExchange(turn jobs.Turn) *exchange {
	if turn.Progress == nil {
		turn.Progress = func(jobs.Event) {}
	}
	return &exchange{
		client: c, turn: turn, report: &progress{send: turn.Progress}, budget: c.budgetFor(turn),
		underway: slices.ContainsFunc(turn.Messages, func(m jobs.Message) bool { return m.Role == jobs.RoleAssistant || m.Digest != nil }),
	}
}

func (x *exchange) notice(text string) { x.report.notice(x.redact(text)) }

// Reply implements jobs.Replier.
func (c *client) Reply(ctx context.Context, turn jobs.Turn) (jobs.Message, jobs.Usage, error) {
	x := c.newExchange(turn)
	message, err := x.reply(ctx, false)
	if err != nil {
		return jobs.Message{}, x.usage, err
	}
	return message, x.usage, nil
}

// Next implements Client.
func (c *client) Next(ctx context.Context, turn jobs.Turn) (jobs.Answer, jobs.Usage, error) {
	x := c.newExchange(turn)
	message, err := x.reply(ctx, true)
	switch {
	case errors.Is(err, errCrowded):
		compaction, err := x.makeRoom(ctx)
		return jobs.Answer{Compaction: compaction}, x.usage, err
	case err != nil && !message.Cut:
		return jobs.Answer{}, x.usage, err
	}
	return jobs.Answer{Message: &message}, x.usage, nil
}

var errCrowded = errors.New("dropping tool output no longer makes room")

// reply fits the conversation to the model's context, and asks for its next
// message. With mayCompact it fails with errCrowded where a summary is due.
func (x *exchange) reply(ctx context.Context, mayCompact bool) (jobs.Message, error) {
	turn, whole := x.turn, x.unseal(x.turn)
	var refusal error
	for {
		fitted := history.Fit(whole, x.budget, x.bindsReasoning())
		switch {
		case mayCompact && history.Crowded(whole, fitted, x.budget):
			return jobs.Message{}, errCrowded
		case refusal != nil && history.Size(fitted) >= history.Size(turn.Conversation):
			return jobs.Message{}, refusal
		case refusal != nil:
			x.notice("the model's context is full; dropping old tool output")
		}
		turn.Conversation = fitted
		message, err := x.send(ctx, turn)
		if err == nil || message.Cut {
			x.rememberBudget()
			return x.seal(turn.Model, history.NameCalls(message, whole.Messages)), err
		}
		if x.fault != faultOverflow {
			return jobs.Message{}, err
		}
		refusal = err
	}
}

// bindsReasoning reports whether signed reasoning is void once anything before it changes.
func (c *client) bindsReasoning() bool { return c.API == jobs.APIAnthropic }

// send makes a request, and again for as long as its faults may pass. A reply
// that hit the length limit comes with its error, and is marked as Cut. If the
// request did not fit the model's context, the budget shrinks.
func (x *exchange) send(ctx context.Context, turn jobs.Turn) (jobs.Message, error) {
	x.fault = faultFinal
	if err := x.valid(); err != nil {
		return jobs.Message{}, err
	}
	// The terms start as earlier turns have left them, and change to meet each refusal that they can.
	first := x.firstTerms(turn)
	known := x.learned.get(first, first)
	agreed := known
	for retries := new(patience); ; {
		shaped := agreed.shape(turn, x.API)
		var used jobs.Usage
		message, took, err := x.attemptInShare(ctx, shaped, &used)
		x.usage.Add(used)
		cut, _ := errors.AsType[*cutOff](err)
		if err == nil || cut.byLength() {
			if cause := x.whyCut(ctx, shaped, used); cause != "" {
				return jobs.Message{}, x.overflow(ctx, turn.Conversation, cause)
			}
		}
		if err == nil {
			x.learn(first, known, agreed)
			return message, nil
		}
		if ctx.Err() != nil {
			return jobs.Message{}, ctx.Err()
		}

		fault := x.weighFullCache(classify(err), err)
		switch {
		case cut.byLength():
			if cut.filledContext(used, x.MaxOutput) {
				x.shrinkBudget(turn.Conversation, "the reply ran into the end of the model's context")
			} else if !x.endsAtWindow(turn.Model, used) {
				agreed.limit.reached(used.Output, x.API)
			}
			x.learn(first, known, agreed)
			return cutShort(message), x.explain(fault, err)
		case x.concede(&agreed, fault, err, turn.Messages):
			continue
		case fault == faultOverflow:
			return jobs.Message{}, x.overflow(ctx, turn.Conversation, x.describe(fault, err))
		}

		wait, ok := retries.next(fault, retryAfter(err, time.Now()), took, x.underway || x.answered.Load())
		if !ok {
			x.fault = fault
			if fault == faultRequest && x.lacksV1(turn.Model, err) {
				return jobs.Message{}, jobs.Errorf(jobs.CodeFailed,
					"%s: add /v1 to the provider's base_url in config.toml", x.describe(fault, err))
			}
			return jobs.Message{}, x.explain(fault, err)
		}
		x.notice(fmt.Sprintf("%s; trying again in %s", x.describe(fault, err), wait.Round(100*time.Millisecond)))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return jobs.Message{}, ctx.Err()
		}
	}
}

// attempt makes one request once a slot is free, and says how long it took.
func (c *client) attempt(ctx context.Context, turn jobs.Turn, report *progress, usage *jobs.Usage) (jobs.Message, time.Duration, error) {
	if c.slots != nil {
		select {
		case c.slots <- struct{}{}:
			defer func() { <-c.slots }()
		case <-ctx.Done():
			return jobs.Message{}, 0, ctx.Err()
		}
	}
	if err := admit(turn); err != nil {
		return jobs.Message{}, 0, err
	}
	start := time.Now()
	ctx, call := c.begin(ctx)
	defer call.end()
	defer report.flush()
	drafts := draft{masked: c.replyMasker().Stream(), send: func(text string) {
		if err := report.draft(text); err != nil {
			call.cancel(err)
		}
	}}
	turn.Progress = drafts.write

	message, used, err := c.protocol(ctx, call.client(), turn)
	if call.answered {
		c.answered.Store(true)
	}
	if call.accepted {
		used.Requests = 1
		charge(turn, used, err)
	}
	usage.Add(used)
	cut, _ := errors.AsType[*cutOff](err)
	if err == nil || cut.byLength() {
		drafts.flush()
	}
	// What ended the call says more than the broken stream that the protocol saw.
	var excess tooLarge
	switch cause := context.Cause(ctx); {
	case errors.As(cause, &excess), errors.As(err, &excess):
		err = jobs.Errorf(jobs.CodeFailed, "the reply from %s is more than a model can write (%v): "+
			"if the model repeats itself, set the provider's max_output_tokens in config.toml", c.where(), excess)
	case err != nil && errors.Is(cause, errIdle):
		err = errIdle
	}
	return message, time.Since(start), err
}

// unseal returns a well-formed copy of the conversation, with only the opaque
// data that this model made.
func (c *client) unseal(turn jobs.Turn) jobs.Conversation {
	messages := history.Tidy(turn.Messages)
	for i, m := range messages {
		var s sealed
		if json.Unmarshal(m.Opaque, &s) != nil || s.API != c.API || s.Model != turn.Model {
			s.Data = nil
		}
		messages[i].Opaque = s.Data
	}
	return jobs.Conversation{Setup: turn.Setup, Messages: messages}
}

// seal makes a protocol's message fit to be stored: it has no key, and its opaque data names the model that made it.
func (c *client) seal(model string, m jobs.Message) jobs.Message {
	hide := c.replyMasker().Text
	m.Role = jobs.RoleAssistant
	m.Text = hide(m.Text)
	for i, call := range m.Calls {
		arguments := cmp.Or(hide(call.Arguments), "{}")
		m.Calls[i] = jobs.ToolCall{ID: hide(call.ID), Name: hide(call.Name), Arguments: arguments}
	}
	if m.Opaque != nil {
		// On an error the data is nil, and the model goes on without it.
		m.Opaque, _ = json.Marshal(sealed{API: c.API, Model: model, Data: json.RawMessage(hide(string(m.Opaque)))})
	}
	return m
}
