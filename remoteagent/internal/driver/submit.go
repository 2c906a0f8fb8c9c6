package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Submission gets a job's result past the controller's check of its schema.
// It is not safe for concurrent use.
type Submission struct {
	// Tool is submit_result.
	Tool jobs.Tool
	// Value is set once a result is accepted.
	Value json.RawMessage
	// Raw is the model's last try, as it wrote it.
	Raw string

	task    task.Task
	wrapped bool
	tries   int
	problem string // with the last try
}

// NewSubmission is nil for a job without a schema.
func NewSubmission(t task.Task) (*Submission, error) {
	schema := t.Spec().Schema
	if len(schema) == 0 {
		return nil, nil
	}
	params, wrapped, err := parameters(schema)
	if err != nil {
		return nil, jobs.Errorf(jobs.CodeInvalid, "the job's schema is not JSON: %v", err)
	}
	return &Submission{task: t, wrapped: wrapped, Tool: jobs.Tool{
		Name:        jobs.ToolSubmitResult,
		Description: "Submit your result and end the task. You must finish by calling this: an answer in text is not passed on.",
		Parameters:  params,
	}}, nil
}

// Call handles a call of the tool. An error ends the job.
func (s *Submission) Call(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	result := jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: "The result is accepted."}
	if s.Value != nil {
		result.Text, result.Failed = "An earlier result was accepted, and stands.", true
		return result, nil
	}
	if err := s.Err(); err != nil {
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
	if s.Value == nil {
		result.Text, result.Failed = s.problem, true
	}
	return result, err
}

// Text tries the JSON in an answer that came as text. If Value is still unset,
// it returns what was wrong. An error ends the job.
func (s *Submission) Text(ctx context.Context, text string) (problem string, err error) {
	value := findJSON(text)
	if value == nil {
		s.tries++
		s.Raw, s.problem = text, "the answer holds no JSON"
		return s.problem, nil
	}
	err = s.try(ctx, fmt.Sprintf("text_%d", s.tries+1), text, value)
	return s.problem, err
}

func (s *Submission) try(ctx context.Context, id, raw string, value json.RawMessage) error {
	s.tries++
	s.Raw = raw
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		s.problem = "the arguments are not valid JSON: " + err.Error()
		return nil
	}
	verdict, err := AskTool(ctx, s.task, jobs.ToolCall{ID: id, Name: jobs.ToolSubmitResult, Arguments: compact.String()})
	if err != nil {
		return err
	}
	if s.problem = verdict.Text; !verdict.Failed {
		s.Value = compact.Bytes()
	}
	return nil
}

// Err is set once all the tries are used up in vain.
func (s *Submission) Err() error {
	if s.Value != nil || s.tries < jobs.SchemaTries {
		return nil
	}
	return jobs.Errorf(jobs.CodeFailed, "the model gave no result that fits the schema in %d tries; the last: %s", s.tries, s.problem)
}

var fenced = regexp.MustCompile("(?s)```(?i:json)?[ \t\r]*\n(.*?)\n[ \t]*```")

// findJSON returns text if it is JSON, else its last fenced block that is, else
// its longest object or array.
func findJSON(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	var found json.RawMessage
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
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
