package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
)

// anthropicReply gathers the events of a Messages stream. It gathers the content
// itself, since the SDK copies all of a block's text for each new piece, and
// empties arguments that are not JSON, which the model must hear of.
type anthropicReply struct {
	progress func(jobs.Event)
	size     model.Size
	blocks   []*partialBlock
	usage    anthropic.Usage
	reason   anthropic.StopReason
	refusal  anthropic.RefusalStopDetails
	stopped  bool
}

// partialBlock is a content block as it started, and the pieces that came since.
type partialBlock struct {
	start                                blockStart
	text, thinking, signature, arguments strings.Builder
}

type blockStart struct {
	block
	ID, Name string
	Input    json.RawMessage
}

func (r *anthropicReply) add(event anthropic.MessageStreamEventUnion) error {
	var err error
	switch event.Type {
	case "message_start":
		r.usage, r.reason, r.blocks = event.Message.Usage, event.Message.StopReason, nil
		for i, content := range event.Message.Content {
			err = cmp.Or(err, r.startBlock(int64(i), content.RawJSON()))
		}
	case "content_block_start":
		err = r.startBlock(event.Index, event.ContentBlock.RawJSON())
	case "content_block_delta":
		err = r.extendBlock(event.Index, event.Delta)
	case "message_delta":
		totals := anthropic.Message{Usage: r.usage}
		err = totals.Accumulate(event)
		r.usage, r.reason, r.refusal = totals.Usage, totals.StopReason, totals.StopDetails
	case "message_stop":
		r.stopped = true
	}
	return cmp.Or(err, r.size.Check())
}

func (r *anthropicReply) startBlock(index int64, raw string) error {
	if index != int64(len(r.blocks)) {
		return fmt.Errorf("block %d starts where block %d is due", index, len(r.blocks))
	}
	b := new(partialBlock)
	if err := json.Unmarshal([]byte(cmp.Or(raw, "{}")), &b.start); err != nil {
		return fmt.Errorf("a block cannot be read: %w", err)
	}
	r.blocks = append(r.blocks, b)
	r.size.AddPart(len(raw))
	return nil
}

func (r *anthropicReply) extendBlock(index int64, delta anthropic.MessageStreamEventUnionDelta) error {
	if index < 0 || index >= int64(len(r.blocks)) {
		return fmt.Errorf("block %d goes on, but never started", index)
	}
	b := r.blocks[index]
	b.text.WriteString(delta.Text)
	b.thinking.WriteString(delta.Thinking)
	b.signature.WriteString(delta.Signature)
	b.arguments.WriteString(delta.PartialJSON)
	r.size.Add(len(delta.Text) + len(delta.Thinking) + len(delta.Signature) + len(delta.PartialJSON))
	r.progress(jobs.Event{Kind: jobs.EventDraft, Text: delta.Text})
	return nil
}

func (r *anthropicReply) used() jobs.Usage {
	u := r.usage
	return jobs.Usage{
		Input:  u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens,
		Output: u.OutputTokens, Reasoning: u.OutputTokensDetails.ThinkingTokens,
		CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens,
	}
}

// declined is the error of a reply that Anthropic stopped under its usage policy.
func (r *anthropicReply) declined() error {
	reason := cmp.Or(string(r.refusal.Category), "refusal")
	if r.refusal.Explanation != "" {
		reason += ": " + r.refusal.Explanation
	}
	body, _ := json.Marshal(map[string]string{"type": "refusal", "message": reason}) // only strings
	return &model.ServiceError{Body: string(body)}
}

func (r *anthropicReply) message() (jobs.Message, error) {
	var cut error
	switch r.reason {
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence:
	case anthropic.StopReasonRefusal:
		return jobs.Message{}, r.declined()
	default:
		cut = model.CutOff(cmp.Or(string(r.reason), "no reason given"))
	}
	var (
		message jobs.Message
		text    strings.Builder
		kept    []block
		thought bool
		err     error
	)
	for _, b := range r.blocks {
		whole := b.start.block
		whole.Text += b.text.String()
		whole.Thinking += b.thinking.String()
		whole.Signature += b.signature.String()
		kept = append(kept, whole)
		switch whole.Type {
		case blockText:
			text.WriteString(whole.Text)
		case blockThinking, blockRedacted:
			thought = true
		case blockCall:
			arguments := cmp.Or(b.arguments.String(), string(b.start.Input))
			message.Calls = append(message.Calls, jobs.ToolCall{ID: b.start.ID, Name: b.start.Name, Arguments: arguments})
		}
	}
	message.Text = text.String()
	// A message may not end in thinking, so one with nothing else keeps none.
	for cut != nil && len(kept) > 0 && kept[len(kept)-1].Type != blockText && kept[len(kept)-1].Type != blockCall {
		kept = kept[:len(kept)-1]
	}
	if thought && (len(message.Calls) > 0 || strings.TrimSpace(message.Text) != "") {
		message.Opaque, err = json.Marshal(kept)
	}
	return message, cmp.Or(err, cut)
}
