package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// Server is a running model service.
type Server struct {
	// URL ends in /v1, and is a base_url for any of the three protocols.
	URL string
	// Origin is URL without /v1, as ANTHROPIC_BASE_URL has it.
	Origin string

	script func(Request) Reply
	http   *httptest.Server
	cancel context.CancelFunc

	mu       sync.Mutex
	key      string
	requests []Request
	ids      int
	thinking map[string]string // by the id of the call that it led to
}

// Start serves script, which is called concurrently.
func Start(script func(Request) Reply) *Server {
	s := &Server{script: script, thinking: map[string]string{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(jobs.APIOpenAIChat, parseChat, writeChat))
	mux.Handle("POST /v1/responses", s.handler(jobs.APIOpenAIResponses, parseResponses, writeResponses))
	mux.Handle("POST /v1/messages", s.handler(jobs.APIAnthropic, parseAnthropic, writeAnthropic))
	mux.Handle("POST /v1/messages/count_tokens", s.fixed(`{"input_tokens":100}`))
	mux.Handle("GET /v1/models", s.fixed(`{"object":"list","data":[{"id":"scripted","object":"model","type":"model"}],"has_more":false}`))

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	s.Origin, s.URL = s.http.URL, s.http.URL+"/v1"
	return s
}

// RequireKey makes the server refuse any other key, and echo it in the refusal.
func (s *Server) RequireKey(key string) *Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
	return s
}

// Requests lists the requests that reached the script.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close ends every request and stops the server. It may be called twice.
func (s *Server) Close() {
	s.cancel()
	s.http.CloseClientConnections()
	s.http.Close()
}

func (s *Server) fixed(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body)
		}
	}
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	want := s.key
	s.mu.Unlock()
	got := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if want != "" && got != want {
		refuse(w, http.StatusUnauthorized, "Incorrect API key provided: "+got)
		return false
	}
	return true
}

func (s *Server) handler(api jobs.API, parse func(*Request) error, write func(*stream, Request, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !s.admit(w, r) {
			return
		}
		req := Request{API: api, Header: r.Header, Body: body, Context: r.Context()}
		err = parse(&req)
		if err == nil {
			err = s.accept(&req)
		}
		if err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		reply := s.script(req)
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		switch {
		case reply.Status == 0:
			id := s.complete(&reply)
			write(&stream{w: w, ctx: req.Context, id: id}, req, reply)
		case reply.Body == "":
			refuse(w, reply.Status, cmp.Or(reply.Text, http.StatusText(reply.Status)))
		default:
			w.Header().Set("Content-Type", "application/json")
			if reply.Status == http.StatusOK {
				w.Header().Set("Content-Type", "text/event-stream")
			}
			w.WriteHeader(reply.Status)
			_, _ = io.WriteString(w, reply.Body)
		}
	}
}

// accept checks the conversation, fills in Prompt, Turn and Results from it, and records the request.
func (s *Server) accept(req *Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if req.Model == "" || len(req.Messages) == 0 {
		return errors.New("a model and a message are required")
	}
	if !req.stream && req.API != jobs.APIAnthropic {
		return errors.New("this server only streams")
	}
	open := map[string]string{} // tool names by call id
	for i, m := range req.Messages {
		if m.Role != jobs.RoleTool && len(open) > 0 {
			return fmt.Errorf("message %d: tool calls have no results: %v", i, open)
		}
		switch m.Role {
		case jobs.RoleUser:
			req.Prompt = cmp.Or(req.Prompt, m.Text)
		case jobs.RoleTool:
			name, ok := open[m.CallID]
			if !ok {
				return fmt.Errorf("message %d: no open tool call has the id %q", i, m.CallID)
			}
			delete(open, m.CallID)
			req.Results = append(req.Results, Result{CallID: m.CallID, Name: name, Text: m.Text, Failed: m.Failed})
		case jobs.RoleAssistant:
			req.Turn++
			req.Results = nil
			if req.API != jobs.APIOpenAIChat && m.signature != sign(m.Thinking) {
				return fmt.Errorf("message %d: the signed block was changed", i)
			}
			for _, call := range m.Calls {
				if _, twice := open[call.ID]; twice || call.ID == "" {
					return fmt.Errorf("message %d: the tool call id %q is empty or used twice", i, call.ID)
				}
				if want, ok := s.thinking[call.ID]; ok && m.Thinking != want {
					return fmt.Errorf("message %d: the signed block before call %s must come back unchanged", i, call.ID)
				}
				open[call.ID] = call.Name
			}
		default:
			return fmt.Errorf("message %d: unknown role %q", i, m.Role)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("tool calls have no results: %v", open)
	}
	s.requests = append(s.requests, *req)
	return nil
}

// complete fills in a reply's defaults, and returns an id for it.
func (s *Server) complete(reply *Reply) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids++
	reply.Usage = cmp.Or(reply.Usage, jobs.Usage{Input: 100, Output: 10})
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		call := &reply.Calls[i]
		call.Arguments = cmp.Or(call.Arguments, "{}")
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", s.ids, i)
			if reply.Thinking != "" {
				s.thinking[call.ID] = reply.Thinking
			}
		}
	}
	return fmt.Sprint(s.ids)
}

// refuse writes an error in a form that both vendors' clients read.
func refuse(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": kind, "message": message}})
}
