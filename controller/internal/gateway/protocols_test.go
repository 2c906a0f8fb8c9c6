package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

const testKey = "sk-test-0123456789abcdef"

// talk is a conversation with a scripted server.
type talk struct {
	*testing.T
	gateway  Gateway
	server   *model.Server
	endpoint jobs.Endpoint
	key      string
	turn     jobs.Turn
	draft    string
	notices  []string
}

// eachProtocol runs one test against every protocol.
func eachProtocol(t *testing.T, test func(*talk)) {
	t.Parallel()
	for _, api := range []jobs.API{jobs.APIOpenAIChat, jobs.APIOpenAIResponses, jobs.APIAnthropic} {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			test(newTalk(t, api))
		})
	}
}

func newTalk(t *testing.T, api jobs.API) *talk {
	c := &talk{T: t, key: testKey, endpoint: jobs.Endpoint{API: api, KeyEnv: "TEST_KEY"}}
	c.turn = jobs.Turn{Job: "job-1", Model: "m", Progress: func(e jobs.Event) {
		c.draft += e.Text
		if e.Kind == jobs.EventNotice {
			c.draft, c.notices = "", append(c.notices, e.Text)
		}
	}}
	c.turn.System = "Be brief."
	parameters := json.RawMessage(`{"type":"object","$defs":{"p":{"type":"string"}}}`)
	c.turn.Tools = []jobs.Tool{{Name: "read", Description: "Reads.", Parameters: parameters}}
	c.turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: "Go."}}
	return c
}

func (c *talk) script(script func(model.Request) model.Reply) {
	c.server = model.Start(script).RequireKey(testKey)
	c.Cleanup(c.server.Close)
	c.endpoint.BaseURL = c.server.URL
}

// replies answers in order, and then repeats the last.
func (c *talk) replies(replies ...model.Reply) {
	var n atomic.Int32
	c.script(func(model.Request) model.Reply { return replies[min(int(n.Add(1)), len(replies))-1] })
}

func (c *talk) try() (jobs.Message, jobs.Usage, error) {
	c.draft = ""
	return c.gateway.Replier("p", c.endpoint, c.key).Reply(c.Context(), c.turn)
}

// reply adds the next message to the conversation, by way of JSON as a journal does.
func (c *talk) reply() (jobs.Message, jobs.Usage) {
	c.Helper()
	message, usage, err := c.try()
	if err != nil {
		c.Fatal(err)
	}
	var stored jobs.Message
	if data, err := json.Marshal(message); err != nil || json.Unmarshal(data, &stored) != nil {
		c.Fatalf("cannot store %+v: %v", message, err)
	}
	c.turn.Messages = append(c.turn.Messages, stored)
	return stored, usage
}

func (c *talk) answer(call jobs.ToolCall, text string) {
	c.turn.Messages = append(c.turn.Messages, jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: text})
}

func (c *talk) fails(code jobs.Code, words ...string) jobs.Usage {
	c.Helper()
	message, usage, err := c.try()
	if jobs.CodeOf(err) != code || message.Text != "" {
		c.Fatalf("got %q and %v, want only an error with code %s", message.Text, err, code)
	}
	c.has(err.Error(), words...)
	return usage
}

func (c *talk) last() model.Request {
	requests := c.server.Requests()
	return requests[len(requests)-1]
}

func (c *talk) has(text string, words ...string) {
	c.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			c.Errorf("%q is not in %s", word, text)
		}
	}
}

func equal[T any](c *talk, got, want T) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Errorf("(-want +got)\n%s", diff)
	}
}

func TestToolLoop(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		used := jobs.Usage{Requests: 1, Input: 900, Output: 50, Reasoning: 20, CacheRead: 600, CacheWrite: 200}
		calls := []model.Call{{Name: "read", Arguments: `{"path":"<é>"}`}, {Name: "read"}}
		c.replies(model.Reply{Thinking: "a < b\n\"so\"", Text: "Looking…", Calls: calls, Usage: used}, model.Reply{Text: "Done."})
		c.turn.Effort = "high"

		first, usage := c.reply()
		equal(c, usage, used)
		equal(c, []string{first.Text, c.draft, first.Calls[0].Arguments, first.Calls[1].Arguments},
			[]string{"Looking…", "Looking…", `{"path":"<é>"}`, "{}"})
		c.answer(first.Calls[1], "")
		c.answer(first.Calls[0], "one")
		second, _ := c.reply()

		req := c.last()
		equal(c, []string{second.Text, req.System, req.Prompt, req.Effort, req.Tools[0], req.Messages[1].Text, req.Messages[1].Thinking},
			[]string{"Done.", "Be brief.", "Go.", "high", "read", "Looking…", "a < b\n\"so\""})
		equal(c, req.Results, []model.Result{
			{CallID: first.Calls[0].ID, Name: "read", Text: "one"}, {CallID: first.Calls[1].ID, Name: "read"},
		})
		equal(c, c.notices, nil)
		c.has(string(req.Body), `"$defs"`)
		switch c.endpoint.API {
		case jobs.APIAnthropic:
			equal(c, strings.Count(string(req.Body), `"cache_control"`), 3)
		case jobs.APIOpenAIResponses:
			c.has(string(req.Body), `"store":false`, `"strict":false`, "reasoning.encrypted_content", `"prompt_cache_key":"job-1"`)
		case jobs.APIOpenAIChat:
			c.has(string(req.Body), `"include_usage":true`, `"prompt_cache_key":"job-1"`)
		}
	})
}

func TestServerRefusesLostReasoning(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Thinking: "hm", Calls: []model.Call{{Name: "read"}}})
		first, _ := c.reply()
		c.answer(first.Calls[0], "one")
		c.turn.Messages[1].Opaque = nil
		c.fails(jobs.CodeFailed, "must come back unchanged")
	})
}

func TestReasoningStaysWithItsModel(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Thinking: "hm", Text: "Hello."})
		c.reply()
		c.turn.Model, c.turn.Messages = "other", append(c.turn.Messages, jobs.Message{Role: jobs.RoleUser, Text: "More."})
		c.reply()
		equal(c, []string{c.last().Messages[1].Text, c.last().Messages[1].Thinking}, []string{"Hello.", ""})
	})
}

func TestStaleReasoningIsLeftOut(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.script(func(r model.Request) model.Reply {
			if r.Turn > 0 && r.Messages[1].Thinking != "" {
				return model.Reply{Status: 400, Text: "Invalid `signature` in `thinking` block"}
			}
			return model.Reply{Thinking: "hm", Text: "Hello."}
		})
		c.reply()
		c.turn.Messages = append(c.turn.Messages, jobs.Message{Role: jobs.RoleUser, Text: "More."})
		c.reply()
		c.has(fmt.Sprint(c.notices), "earlier reasoning")
	})
}

func TestSloppyCalls(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Calls: []model.Call{{ID: "x", Name: "read", Arguments: `{"path":`}, {ID: "x", Name: "read"}}})
		ids := map[string]bool{}
		for range 3 {
			message, _ := c.reply()
			equal(c, message.Calls[0].Arguments, `{"path":`)
			for _, call := range message.Calls {
				ids[call.ID] = true
			}
			c.answer(message.Calls[0], "bad arguments") // and the other call is never answered
		}
		equal(c, len(ids), 6)
	})
}

func TestCutOffIsNoResult(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Text: "The answer is", CutOff: true})
		equal(c, c.fails(jobs.CodeFailed, "cut off", "max_output_tokens"), jobs.Usage{Requests: 1, Input: 100, Output: 10})
	})
}

func TestRetries(t *testing.T) {
	for name, failure := range map[string]model.Reply{
		"rate limit": {Status: 429, RetryAfter: "0"},
		"overload":   {Status: 529},
		"drop":       {Text: "Half", Drop: true},
		"early end":  {Status: 200, Body: ": nothing\n\n"},
		"error event": {Status: 200, Body: "event: error\n" +
			`data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(c *talk) {
				c.replies(failure, model.Reply{Text: "Whole."})
				message, _ := c.reply()
				equal(c, []string{message.Text, c.draft}, []string{"Whole.", "Whole."})
				equal(c, []int{len(c.notices), len(c.server.Requests())}, []int{1, 2})
			})
		})
	}
}

func TestStall(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Text: "Half", Stall: true})
		c.endpoint.IdleTimeout = 50 * time.Millisecond
		c.fails(jobs.CodeTimeout, "sent nothing for 50ms", "idle_timeout")
	})
}

func TestCancelEndsTheRequest(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Text: "Half", Stall: true})
		ctx, cancel := context.WithCancel(c.Context())
		defer cancel()
		c.turn.Progress = func(jobs.Event) { cancel() }
		_, _, err := c.gateway.Replier("p", c.endpoint, c.key).Reply(ctx, c.turn)
		equal(c, jobs.CodeOf(err), jobs.CodeCancelled)
		<-c.last().Context.Done()
	})
}

func TestSpentQuotaIsNotRetried(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.replies(model.Reply{Status: 429, Body: `{"error":{"message":"No funds.","code":"insufficient_quota"}}`})
		c.fails(jobs.CodeQuota, "No funds.", "resume")
		equal(c, len(c.server.Requests()), 1)
	})
}

func TestDeadEndpoint(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		// The port stays ours, so that no other test's server can answer on it.
		dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer dead.Close()
		c.endpoint.BaseURL = dead.URL
		c.fails(jobs.CodeFailed, "cannot reach "+dead.URL, "base_url")
		c.has(fmt.Sprint(c.gateway.CheckKey(c.Context(), c.endpoint, c.key)), "cannot reach")
	})
}

func TestEffortGivesWay(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.script(func(r model.Request) model.Reply {
			if r.Effort != "" {
				return model.Reply{Status: 400, Text: "This model does not support the effort parameter."}
			}
			return model.Reply{Text: "Fine."}
		})
		c.turn.Effort = "xhigh"
		for range 2 {
			if _, _, err := c.try(); err != nil {
				c.Fatal(err)
			}
		}
		var efforts []string
		for _, r := range c.server.Requests() {
			efforts = append(efforts, r.Effort)
		}
		equal(c, efforts, []string{"xhigh", "high", "", ""})
	})
}

func TestOverflowDropsOldOutput(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		c.script(func(r model.Request) model.Reply {
			if len(r.Body) > 50_000 {
				return model.Reply{Status: 400, Text: "prompt is too long"}
			}
			return model.Reply{Calls: []model.Call{{Name: "read"}}}
		})
		output := strings.Repeat("x", 5000)
		for range 30 {
			message, _ := c.reply()
			c.answer(message.Calls[0], output)
		}
		equal(c, c.last().Results[0].Text, output)
		c.has(c.last().Messages[2].Text, "dropped")
		equal(c, len(c.notices), 2)
		c.has(c.notices[1], "prompt is too long); this job keeps to about")

		c.turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: strings.Repeat(output, 11)}}
		c.fails(jobs.CodeFailed, "shorten the prompt")
	})
}

func TestKeyStaysSecret(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		call := model.Tool("read", map[string]string{"path": testKey})
		c.replies(
			model.Reply{Status: 500, RetryAfter: "0", Text: "\x1b[2Jno " + testKey},
			model.Reply{Text: "a " + testKey + " sk", Thinking: testKey, Calls: []model.Call{call}},
		)
		message, _ := c.reply()
		equal(c, []string{message.Text, c.draft}, []string{"a [key] sk", "a [key] sk"})
		all := fmt.Sprint(c.notices, message.Calls, string(message.Opaque))
		if strings.Contains(all, testKey) || strings.Contains(all, "\x1b") {
			c.Errorf("the key or an escape is in %q", all)
		}

		c.key, c.turn.Messages = "sk-wrong", c.turn.Messages[:1]
		c.fails(jobs.CodeAuth, "refused the key", "provided: [key]", "set TEST_KEY")
		equal(c, jobs.CodeOf(c.gateway.CheckKey(c.Context(), c.endpoint, c.key)), jobs.CodeAuth)
		c.key = ""
		c.fails(jobs.CodeAuth, "wants a key", "set TEST_KEY")
		c.key = "sk-one\nsk-two"
		c.fails(jobs.CodeAuth, "line break")
		c.key = testKey + "\r\n"
		c.reply()
	})
}

func TestRedirectElsewhereIsNotFollowed(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { c.Error("the redirect was followed") }))
		defer other.Close()
		front := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
		defer front.Close()
		c.endpoint.BaseURL = front.URL
		c.fails(jobs.CodeInvalid, "redirects to "+other.URL)
		equal(c, c.gateway.CheckKey(c.Context(), c.endpoint, c.key), nil)
	})
}

func TestWrongAddress(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, "<html>Welcome</html>")
		}))
		defer site.Close()
		c.endpoint.BaseURL = site.URL
		c.fails(jobs.CodeFailed, "Welcome", "base_url")
		c.endpoint.BaseURL = "localhost:11434"
		c.fails(jobs.CodeInvalid, "not an http or https address")
	})
}
