package model

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// stream posts a request to one of OpenAI's APIs, and passes the reply's events
// to handle. The library's own reader is not used: it keeps every comment and
// event name until the stream ends, and loses the error that follows one.
func (o *openAI) stream(ctx context.Context, client *http.Client, path string, request any, handle func(event []byte) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "the request cannot be written: %v", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, route.Join(o.endpoint.BaseURL, path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "text/event-stream")
	req.Header.Set("Cache-Control", "no-cache")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return eachEvent(resp.Body, handle)
}

// eachEvent passes each data line of a stream to handle, until the stream ends.
func eachEvent(stream io.Reader, handle func(event []byte) error) error {
	lines := bufio.NewReader(stream)
	// stray is the text outside any event, which is how some services end with an error.
	var stray []byte
	for {
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimSpace(line)
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch string(name) {
		case "", "event", "id", "retry":
		case "data":
			value = bytes.TrimSpace(value)
			if string(value) == "[DONE]" {
				return nil
			}
			if err != nil || len(value) == 0 {
				break // the line was cut short, or only keeps the connection alive
			}
			if err := handle(value); err != nil {
				return err
			}
		default:
			stray = append(stray, line[:min(len(line), maxErrorBytes-len(stray))]...)
		}
		if err != nil {
			return endOfStream(stray, err)
		}
	}
}

// endOfStream prefers the service's own error to that of the last read.
func endOfStream(stray []byte, readErr error) error {
	var sent struct{ Error json.RawMessage }
	if json.Unmarshal(unlisted(stray), &sent) == nil && present(sent.Error) {
		return &ServiceError{Body: string(stray)}
	}
	if readErr == io.EOF { //nolint:errorlint // only a bare EOF is the end of the body
		return nil
	}
	return readErr
}
