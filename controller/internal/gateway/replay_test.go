package gateway

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// report is a conversation with a service, as its documentation or a bug report gives it.
type report struct {
	// api is OpenAI chat unless set.
	api           jobs.API
	model, effort string
	maxOutput     int
	// earlier follows the task in the conversation.
	earlier []jobs.Message
	// answers are what the service sends, one for each request. Turns are taken until all are used.
	answers []answer

	// The last turn ends with this text, or else with this code and these words in its error.
	text  string
	code  jobs.Code
	words string
	// notice is part of what the user is told on the way.
	notice string
}

// answer is one response, and what its request must have or lack, in the headers or the body.
type answer struct {
	has, lacks []string
	// status is 200 unless set, and then body is a stream.
	status     int
	retryAfter string
	body       string
}

func (a answer) to(has ...string) answer {
	a.has = has
	return a
}

func (a answer) without(lacks ...string) answer {
	a.lacks = lacks
	return a
}

// replay sends a report's answers over HTTP to the real client of its API.
func (r report) replay(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodPost {
			http.NotFound(w, req)
			return
		}
		n := int(asked.Add(1))
		if n > len(r.answers) {
			t.Errorf("request %d is one too many", n)
			http.Error(w, "no more answers", http.StatusNotImplemented)
			return
		}
		r.answers[n-1].check(t, n, req)
		r.answers[n-1].write(w)
	}))
	defer server.Close()

	c := newTalk(t, cmp.Or(r.api, jobs.APIOpenAIChat))
	c.endpoint.BaseURL, c.endpoint.MaxOutput = server.URL+"/v1", r.maxOutput
	c.turn.Model, c.turn.Effort = cmp.Or(r.model, "m"), r.effort
	c.turn.Messages = append(c.turn.Messages, r.earlier...)
	var (
		reply jobs.Message
		err   error
	)
	for err == nil && int(asked.Load()) < len(r.answers) {
		reply, err = c.takeTurn()
	}

	switch {
	case int(asked.Load()) < len(r.answers):
		t.Errorf("gave up after %d of %d answers: %v", asked.Load(), len(r.answers), err)
	case jobs.CodeOf(err) != r.code || reply.Text != r.text:
		t.Errorf("got %q and %v (%s), want %q and code %q", reply.Text, err, jobs.CodeOf(err), r.text, r.code)
	case err != nil:
		c.has(err.Error(), r.words)
	case c.draft != r.text:
		t.Errorf("%q was shown as it streamed, want %q", c.draft, r.text)
	}
	c.has(strings.Join(c.notices, "\n"), r.notice)
}

// takeTurn gets a reply, and goes on from it as a job does.
func (c *talk) takeTurn() (jobs.Message, error) {
	c.draft = ""
	next, _, err := c.gateway.Replier("p", c.endpoint, c.key).Next(c.Context(), c.turn)
	if err != nil {
		return jobs.Message{}, err
	}
	if next.Message == nil {
		c.Fatalf("got %+v in place of a reply", next)
	}
	reply := *next.Message
	c.turn.Messages = append(c.turn.Messages, reply)
	for _, call := range reply.Calls {
		c.answer(call, "the file")
	}
	if len(reply.Calls) == 0 {
		c.turn.Messages = append(c.turn.Messages, jobs.Message{Role: jobs.RoleUser, Text: "Go on."})
	}
	return reply, nil
}

func (a answer) check(t *testing.T, n int, req *http.Request) {
	var sent strings.Builder
	_ = req.Header.Write(&sent)
	_, _ = io.Copy(&sent, req.Body)
	holds := func(part string) bool { return strings.Contains(sent.String(), part) }
	if slices.ContainsFunc(a.lacks, holds) || slices.ContainsFunc(a.has, func(part string) bool { return !holds(part) }) {
		t.Errorf("request %d must have %q and lack %q, and is\n%s", n, a.has, a.lacks, jobs.Clip(sent.String(), 3000))
	}
}

func (a answer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if a.status == 0 {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if a.retryAfter != "" {
		w.Header().Set("Retry-After", a.retryAfter)
	}
	w.WriteHeader(cmp.Or(a.status, http.StatusOK))
	_, _ = io.WriteString(w, a.body)
}
