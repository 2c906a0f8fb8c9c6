package model

import (
	"cmp"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// What services call the end of a reply's allowance, and the end of the context.
var (
	outputLimits  = []string{"length", "max_tokens", "max_output_tokens"}
	contextLimits = []string{"model_length", "model_context_window_exceeded"}
)

// cutOff is the error of a reply that the service ended early.
type cutOff struct {
	reason string
	worded *jobs.Error
}

// CutOff is the error of a reply that the service ended early, for a reason in
// its own words.
func CutOff(reason string) error {
	advice := "reword the prompt or use another model"
	switch {
	case slices.Contains(outputLimits, reason):
		advice = "raise the provider's max_output_tokens in config.toml, or ask for a shorter answer"
	case slices.Contains(contextLimits, reason):
		advice = "set the provider's context_window in config.toml to the model's real size"
	}
	return &cutOff{reason, jobs.Errorf(jobs.CodeFailed, "the model's reply was cut off (%s): %s", reason, advice)}
}

func (e *cutOff) Error() string { return e.worded.Message }
func (e *cutOff) Unwrap() error { return e.worded }

// byLength reports whether the model ran out of room, and so can go on. It is false for nil.
func (e *cutOff) byLength() bool {
	return e != nil && (slices.Contains(outputLimits, e.reason) || slices.Contains(contextLimits, e.reason))
}

// leastAllowance is fewer tokens than any service allows a reply by default.
const leastAllowance = 1000

// filledContext reports whether it was the context that ran out, and not the reply's allowance. Local
// servers give the same reason for both, so it also goes by the sign: a short reply to a long prompt.
func (e *cutOff) filledContext(used jobs.Usage, maxOutput int) bool {
	allowed := int64(min(cmp.Or(maxOutput, leastAllowance), leastAllowance))
	short := used.Output > 0 && used.Output < allowed*9/10 && used.Input > 3*leastAllowance
	return short || slices.Contains(contextLimits, e.reason)
}

// cutShort marks a reply as Cut. It drops a call that lacks even its name,
// since the service would refuse a conversation that has one.
func cutShort(m jobs.Message) jobs.Message {
	m.Cut = true
	m.Calls = slices.DeleteFunc(m.Calls, func(call jobs.ToolCall) bool { return call.Name == "" })
	return m
}
