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

const (
	defaultWindow = 128_000
	// bytesPerToken is on the low side for prose, and about right for code.
	bytesPerToken = 3
)

// ask is the part of a request that gives way when a service refuses it.
type ask struct {
	model, effort string
	// budget is the most bytes of conversation to send.
	budget int
}

// sealed is the form of Message.Opaque. A conversation may change models, and
// one model's reasoning means nothing to another.
type sealed struct {
	API   jobs.API        `json:"api"`
	Model string          `json:"model"`
	Data  json.RawMessage `json:"data"`
}

// Reply implements jobs.Replier.
func (c *client) Reply(ctx context.Context, turn jobs.Turn) (jobs.Message, jobs.Usage, error) {
	var usage jobs.Usage
	if err := c.valid(); err != nil {
		return jobs.Message{}, usage, err
	}
	if turn.Progress == nil {
		turn.Progress = func(jobs.Event) {}
	}
	report := &progress{send: turn.Progress}
	notice := func(text string) { report.notice(c.redact(text)) }
	whole := c.unseal(turn)
	wanted := ask{model: turn.Model, effort: turn.Effort, budget: c.budget()}
	asked := c.learned.get(wanted, wanted)
	fit := func() jobs.Conversation { return history.Fit(whole, asked.budget, c.API == jobs.APIAnthropic) }
	// A reply in the conversation shows that the endpoint has answered, even
	// to a process that has just started.
	underway := slices.ContainsFunc(whole.Messages, func(m jobs.Message) bool { return m.Role == jobs.RoleAssistant })

	for retries := new(patience); ; {
		turn.Conversation, turn.Effort = fit(), asked.effort
		message, took, err := c.attempt(ctx, turn, report, &usage)
		if err == nil {
			c.learned.set(wanted, asked)
			return c.seal(turn.Model, history.NameCalls(message, whole.Messages)), usage, nil
		}
		if ctx.Err() != nil {
			return jobs.Message{}, usage, ctx.Err()
		}

		fault := classify(err)
		switch {
		case fault == faultOverflow:
			size := history.Size(turn.Conversation)
			if asked.budget = min(asked.budget, size) * 3 / 4; history.Size(fit()) < size {
				notice("the model's context is full; dropping old tool output")
				continue
			}
		case fault == faultRequest && mentions(err, "signature", "encrypted") && history.Forget(whole.Messages):
			notice("the service no longer accepts the model's earlier reasoning; going on without it")
			continue
		case fault == faultRequest && asked.effort != "" && mentions(err, "effort", "thinking", "reasoning"):
			lower := map[string]string{"max": "xhigh", "xhigh": "high"}[asked.effort]
			notice(fmt.Sprintf("%s does not take effort %s; using %s", turn.Model, asked.effort, cmp.Or(lower, "its default")))
			asked.effort = lower
			continue
		}

		wait, ok := retries.next(fault, retryAfter(err, time.Now()), took, underway || c.answered.Load())
		if !ok {
			return jobs.Message{}, usage, c.explain(fault, err)
		}
		notice(fmt.Sprintf("%s; trying again in %s", c.describe(fault, err), wait.Round(100*time.Millisecond)))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return jobs.Message{}, usage, ctx.Err()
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
	start := time.Now()
	ctx, call := c.begin(ctx)
	defer call.end()
	defer report.flush()
	drafts := &draft{key: c.secret(), send: func(e jobs.Event) {
		if err := report.draft(e.Text); err != nil {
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
	}
	usage.Add(used)
	if err == nil {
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

// budget is the context window, less room for the reply, in bytes.
func (c *client) budget() int {
	window := cmp.Or(c.ContextWindow, defaultWindow)
	return (window - min(max(c.MaxOutput, window/4), window/2)) * bytesPerToken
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

// seal makes a protocol's message fit to be stored.
func (c *client) seal(model string, m jobs.Message) jobs.Message {
	key := c.secret()
	m.Role, m.Text = jobs.RoleAssistant, hide(m.Text, key)
	for i, call := range m.Calls {
		m.Calls[i] = jobs.ToolCall{ID: hide(call.ID, key), Name: hide(call.Name, key), Arguments: cmp.Or(hide(call.Arguments, key), "{}")}
	}
	if m.Opaque != nil {
		// On an error the data is nil, and the model goes on without it.
		m.Opaque, _ = json.Marshal(sealed{API: c.API, Model: model, Data: json.RawMessage(hide(string(m.Opaque), key))})
	}
	return m
}
