package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// errorBody is what services put in an error, at the top or under "error".
type errorBody struct {
	Message string
	// Code is an HTTP status at OpenRouter, Gemini and llama.cpp, and a word elsewhere.
	Code json.RawMessage
	// StatusCode is Groq's name for the same.
	StatusCode json.RawMessage `json:"status_code"`
	// Metadata.Raw is the error of the service behind OpenRouter.
	Metadata struct{ Raw string }
	Error    json.RawMessage
}

// readError finds the error in a body. What is not JSON, or has another form, gives an empty one.
func readError(data []byte) errorBody {
	var outer, inner errorBody
	_ = json.Unmarshal(unlisted(data), &outer)
	if !present(outer.Error) {
		return outer
	}
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &inner.Message) // Ollama and xAI give only a sentence
	inner.Message = cmp.Or(inner.Message, outer.Message)
	return inner
}

// unlisted takes a body out of the list that Gemini puts it in.
func unlisted(data []byte) []byte {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		return list[0]
	}
	return data
}

// message is the sentence in the body, or else all of it.
func (e *ServiceError) message() string {
	body := readError([]byte(e.Body))
	if raw := body.Metadata.Raw; raw != "" {
		return body.Message + ": " + cmp.Or(readError([]byte(raw)).Message, raw)
	}
	return cmp.Or(body.Message, strings.TrimSpace(e.Body), http.StatusText(e.Status), "no reason given")
}

// status is the error's HTTP status. A service that has already answered 200
// can give it only in the body, and if it does not, the result is Status.
func (e *ServiceError) status() int {
	if e.Status >= http.StatusBadRequest {
		return e.Status
	}
	body := readError([]byte(e.Body))
	for _, field := range []json.RawMessage{body.Code, body.StatusCode} {
		var code int
		if json.Unmarshal(field, &code) == nil && code >= http.StatusBadRequest && code < 600 {
			return code
		}
	}
	return e.Status
}
