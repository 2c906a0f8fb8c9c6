package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// submission gets a job's result past the controller's check of its schema.
type submission struct {
	task    task.Task
	tool    jobs.Tool
	wrapped bool

	tries   int
	raw     string          // the last try, as the model wrote it
	problem string          // with the last try
	value   json.RawMessage // set once a try is accepted
}

// newSubmission is nil for a job without a schema.
func newSubmission(t task.Task) (*submission, error) {
	schema := t.Spec().Schema
	if len(schema) == 0 {
		return nil, nil
	}
	params, wrapped, err := parameters(schema)
	if err != nil {
		return nil, jobs.Errorf(jobs.CodeInvalid, "the job's schema is not JSON: %v", err)
	}
	return &submission{task: t, wrapped: wrapped, tool: jobs.Tool{
		Name:        jobs.ToolSubmitResult,
		Description: "Submit your result and end the task. You must finish by calling this: an answer in text is not passed on.",
		Parameters:  params,
	}}, nil
}

// call handles a call of the tool. An error ends the job.
func (s *submission) call(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	result := jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: "The result is accepted."}
	if s.value != nil {
		result.Text, result.Failed = "An earlier result was accepted, and stands.", true
		return result, nil
	}
	if err := s.exhausted(); err != nil {
		return result, err
	}
	value := json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if s.wrapped {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) == nil && fields["result"] != nil {
			value = fields["result"]
		}
	}
	err := s.try(ctx, call.ID, call.Arguments, value)
	if s.value == nil {
		result.Text, result.Failed = s.problem, true
	}
	return result, err
}

// text tries the JSON in an answer that came as text.
func (s *submission) text(ctx context.Context, text string) error {
	if value := findJSON(text); value != nil {
		return s.try(ctx, fmt.Sprintf("text_%d", s.tries+1), text, value)
	}
	s.tries++
	s.raw, s.problem = text, "the answer holds no JSON"
	return nil
}

func (s *submission) try(ctx context.Context, id, raw string, value json.RawMessage) error {
	s.tries++
	s.raw = raw
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		s.problem = "the arguments are not valid JSON: " + err.Error()
		return nil
	}
	verdict, err := askTool(ctx, s.task, jobs.ToolCall{ID: id, Name: jobs.ToolSubmitResult, Arguments: compact.String()})
	if err != nil {
		return err
	}
	s.problem = verdict.Text
	if !verdict.Failed {
		s.value = compact.Bytes()
	}
	return nil
}

// exhausted is set once all the tries are used up in vain.
func (s *submission) exhausted() error {
	if s.value != nil || s.tries < jobs.SchemaTries {
		return nil
	}
	return jobs.Errorf(jobs.CodeFailed, "the model gave no result that fits the schema in %d tries; the last: %s", s.tries, s.problem)
}

var fenced = lazy.Regexp("(?s)```(?i:json)?[ \t\r]*\n(.*?)\n[ \t]*```")

// findJSON returns text if it is JSON, else its last fenced block that is, else
// its longest object or array.
func findJSON(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	var found json.RawMessage
	for _, block := range fenced().FindAllStringSubmatch(text, -1) {
		if json.Valid([]byte(block[1])) {
			found = json.RawMessage(block[1])
		}
	}
	if found != nil {
		return found
	}
	for range 100 { // starts, so that text full of brackets stays cheap
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			break
		}
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(text[start:])).Decode(&value) == nil && len(value) > len(found) {
			found = value
		}
		text = text[start+max(len(value), 1):]
	}
	return found
}
