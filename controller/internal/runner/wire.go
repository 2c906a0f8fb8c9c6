package runner

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

const (
	maxValue = 8 << 20  // bytes of JSON in args, a call, its value or the result
	maxFrame = 16 << 20 // a value, and a script with every byte escaped
	maxText  = 16 << 10 // bytes of a log line, phase title or error message
	maxLogs  = 10_000   // log lines of one script
)

// op names a frame. Frames are JSON, one a line. Both ends are the same
// binary, so the format has no version.
type op string

const (
	// From the parent. The first frame is one of meta, check and run.
	opMeta  op = "meta"
	opCheck op = "check"
	opRun   op = "run"
	opReply op = "reply"
	opStop  op = "stop" // asks a spinning script where it is

	// From the child.
	opReady    op = "ready"
	opYield    op = "yield" // the first frame, or one reply, has been worked off
	opAgent    op = "agent"
	opWorkflow op = "workflow"
	opVerify   op = "verify"
	opDeliver  op = "deliver"
	opExpect   op = "expectCalls"
	opMark     op = "markFailed"
	opPhase    op = "phase"
	opLog      op = "log"
	opDropped  op = "dropped"
	opDone     op = "done"
	opFailed   op = "failed"

	opBudget op = "budget" // the child's question, and the parent's answer
)

type frame struct {
	Op     op              `json:"op"`
	Start  *start          `json:"start,omitempty"`
	Call   *Call           `json:"call,omitempty"`
	Index  int             `json:"index,omitempty"` // of the call that a reply answers
	Count  int             `json:"count,omitempty"`
	Text   string          `json:"text,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Error  *Error          `json:"error,omitempty"`
	Budget budget          `json:"budget,omitzero"`
}

type start struct {
	Path   string `json:"path"`
	Text   string `json:"text"`
	Memory uint64 `json:"memory"`
}

type budget struct {
	Total *int64 `json:"total"`
	Spent int64  `json:"spent"`
}

func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// readFrames hands each frame to handle, and returns nil at the end of r.
func readFrames(r io.Reader, handle func(frame)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxFrame)
	for lines.Scan() {
		var f frame
		if err := json.Unmarshal(lines.Bytes(), &f); err != nil {
			return fmt.Errorf("unreadable message: %w", err)
		}
		handle(f)
	}
	return lines.Err()
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "… (cut)"
}

// valueError is a refusal by checkValue.
type valueError struct{ error }

// checkValue refuses what cannot travel as a frame's value.
func checkValue(what string, value json.RawMessage) error {
	if len(value) > maxValue {
		return valueError{fmt.Errorf("%s is over %d MiB of JSON; keep large data in files, and pass their paths", what, maxValue>>20)}
	}
	if len(value) > 0 && !json.Valid(value) {
		return valueError{fmt.Errorf("%s is not valid JSON, or is nested too deeply", what)}
	}
	return nil
}
