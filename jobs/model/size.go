package model

import (
	"fmt"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxReplyBytes bounds a reply's text, reasoning and tool calls together. It is
	// about 500,000 tokens, which is more than any model writes at once. A larger
	// reply might not fit a frame of the link, once JSON has escaped it.
	maxReplyBytes = 2 << 20
	// partBytes stands for the memory that a tool call or a block takes even when empty.
	partBytes = 256

	// maxEventBytes leaves room for a whole reply in one event, with its escapes.
	maxEventBytes = 2 * maxReplyBytes
	// maxEventValues bounds an event's JSON values, which grow a lot as they are decoded.
	// The last event of a Responses stream repeats every tool's schema, and has the most.
	maxEventValues, maxResponsesValues = 1 << 13, 1 << 16
	// maxStreamBytes ends a stream that goes on without adding to the reply. It is
	// large because each token comes wrapped in some hundred bytes, which are not kept.
	maxStreamBytes = 256 << 20
)

// tooLarge is the error of a reply that passed a bound. It is not retried.
type tooLarge string

func (e tooLarge) Error() string { return string(e) }

var (
	errLongReply    = tooLarge(fmt.Sprintf("it passed %d MiB", maxReplyBytes>>20))
	errLongEvent    = tooLarge(fmt.Sprintf("one event passed %d MiB", maxEventBytes>>20))
	errCrowdedEvent = tooLarge("one event has too many values")
	errLongStream   = tooLarge(fmt.Sprintf("its stream passed %d MiB", maxStreamBytes>>20))
)

// Size counts what a Protocol keeps of one reply. The zero value is an empty reply.
type Size struct{ bytes int }

// Add counts more text, or less if bytes is negative.
func (s *Size) Add(bytes int) { s.bytes += bytes }

// AddPart counts a new tool call or block of the given length.
func (s *Size) AddPart(bytes int) { s.bytes += partBytes + bytes }

// Check fails once the reply is larger than any that a model writes. A Protocol
// calls it after each event, and returns its error.
func (s *Size) Check() error {
	if s.bytes > maxReplyBytes {
		return errLongReply
	}
	return nil
}

// streamMeter bounds a stream and each of its events before a decoder sees
// them, since a decoder holds all of an event until its end comes.
type streamMeter struct {
	api   jobs.API
	total int
	event eventMeter
}

// eventMeter is the measure of the event that is being read.
type eventMeter struct {
	bytes, values int
	// midLine says that the current line is not blank.
	midLine           bool
	inString, escaped bool
}

// add measures the stream's next bytes.
func (m *streamMeter) add(data []byte) error {
	m.total += len(data)
	if m.total > maxStreamBytes {
		return errLongStream
	}
	maxValues := maxEventValues
	if m.api == jobs.APIOpenAIResponses {
		maxValues = maxResponsesValues
	}
	for _, b := range data {
		// Anthropic's decoder joins lines up to a blank one. The others take each alone.
		if b == '\n' && (m.api != jobs.APIAnthropic || !m.event.midLine) {
			m.event = eventMeter{}
			continue
		}
		m.event.add(b)
		if m.event.bytes > maxEventBytes {
			return errLongEvent
		}
		if m.event.values > maxValues {
			return errCrowdedEvent
		}
	}
	return nil
}

func (e *eventMeter) add(b byte) {
	e.bytes++
	e.midLine = e.midLine || b != '\r'
	switch {
	case b == '\n':
		e.midLine, e.inString, e.escaped = false, false, false
	case e.escaped:
		e.escaped = false
	case e.inString:
		e.inString, e.escaped = b != '"', b == '\\'
	case b == '"':
		e.inString = true
	case b == ',' || b == '[' || b == '{':
		e.values++
	}
}
