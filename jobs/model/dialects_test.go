package model_test

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	scripted "github.com/packetflow/packetflow/testdata/rig/model"
)

func events(events ...string) scripted.Reply {
	return scripted.Reply{Status: 200, Body: ": keep-alive\r\n\r\ndata: " + strings.Join(events, "\r\n\r\ndata: ") + "\r\n\r\n"}
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func start(t *testing.T, endpoint jobs.Endpoint, script func(scripted.Request) scripted.Reply) (*scripted.Server, jobs.Replier, jobs.Turn) {
	server := scripted.Start(script)
	t.Cleanup(server.Close)
	endpoint.BaseURL = server.URL + "/"
	turn := jobs.Turn{Job: "j", Model: "m"}
	turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: "Go."}}
	return server, model.New(endpoint, ""), turn
}

func TestRepliesGoBackWhole(t *testing.T) {
	const (
		stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
		call = `{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}`
	)
	item := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	for name, c := range map[string]struct {
		api   jobs.API
		reply scripted.Reply
		want  string
	}{
		"deepseek": {
			jobs.APIOpenAIChat, events(delta(`"content":null,"reasoning_content":""`), delta(`"tool_calls":[`+call+`]`), stop),
			`{"role":"assistant","content":"","tool_calls":[` + call + `],"reasoning_content":""}`,
		},
		"ollama": {
			jobs.APIOpenAIChat, events(delta(`"reasoning":"h"`), delta(`"reasoning":"m"`), delta(`"tool_calls":[`+
				`{"index":0,"function":{"name":"f","arguments":"{}"}},{"index":0,"function":{"name":"f","arguments":"{\"n\":2}"}}]`), stop),
			`{"role":"assistant","content":"","tool_calls":[` +
				`{"id":"call00001","type":"function","function":{"name":"f","arguments":"{}"}},` +
				`{"id":"call00002","type":"function","function":{"name":"f","arguments":"{\"n\":2}"}}],"reasoning":"hm"}`,
		},
		"interleaved": {
			jobs.APIOpenAIChat, events(
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}]`),
				delta(`"tool_calls":[{"index":1,"id":"b","function":{"name":"f"}}]`),
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"}"}}]`), stop),
			`"tool_calls":[` + call + `,{"id":"b","type":"function","function":{"name":"f","arguments":"{}"}}]`,
		},
		"gemini": {
			jobs.APIOpenAIChat, events(
				delta(`"tool_calls":[{"id":"b","function":{"name":"f","arguments":"{}"},`+
					`"extra_content":{"google":{"thought_signature":"S"}}}]`),
				delta(`"tool_calls":[`+call+`]`), stop),
			`"arguments":"{}"},"extra_content":{"google":{"thought_signature":"S"}}},` + call + `]`,
		},
		"openrouter": {
			jobs.APIOpenAIChat, events(
				delta(`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a\"","signature":"","format":"f"}]`),
				delta(`"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b"}]`),
				delta(`"reasoning_details":[{"type":"reasoning.text","signature":"S"},{"type":"reasoning.text","signature":"T"}]`),
				delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"D","id":"a"}],"tool_calls":[`+call+`]`), stop),
			call + `],"reasoning_details":[{"format":"f","signature":"S","text":"a\"b","type":"reasoning.text"},` +
				`{"signature":"T","type":"reasoning.text"},{"data":"D","id":"a","type":"reasoning.encrypted"}]}`,
		},
		"mistral": {
			jobs.APIOpenAIChat, events(
				delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`),
				delta(`"content":"So","tool_calls":[`+call+`]`), stop),
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"So"}]`,
		},
		"responses": {
			jobs.APIOpenAIResponses, events(
				item(`{"type":"reasoning","id":"rs_0","summary":[]}`),
				item(`{"type":"function_call","id":"fc_1","call_id":"","name":"f","arguments":"{}"}`),
				item(`{"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":"So"}]}`),
				`{"type":"response.completed","response":{}}`),
			`"Go."},{"type":"function_call","call_id":"call00001","name":"f","arguments":"{}"},` +
				`{"type":"message","role":"assistant","content":"So","phase":"commentary"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, replier, turn := start(t, jobs.Endpoint{API: c.api}, func(scripted.Request) scripted.Reply { return c.reply })
			for range 2 {
				message, _, err := replier.Reply(t.Context(), turn)
				if err != nil {
					t.Fatal(err)
				}
				turn.Messages = append(turn.Messages, message)
			}
			if body := string(server.Requests()[1].Body); !strings.Contains(body, c.want) {
				t.Errorf("sent %s\nwant %s", body, c.want)
			}
		})
	}
}

func TestFilteredReplyAndItsUsage(t *testing.T) {
	_, replier, turn := start(t, jobs.Endpoint{API: jobs.APIOpenAIChat}, func(scripted.Request) scripted.Reply {
		return events(`{"choices":[{"delta":{"content":"So"},"finish_reason":"content_filter"}],` +
			`"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":130,"prompt_cache_hit_tokens":64}}`)
	})
	_, usage, err := replier.Reply(t.Context(), turn)
	want := jobs.Usage{Requests: 1, Input: 100, Output: 30, CacheRead: 64}
	if usage != want || err == nil || !strings.Contains(err.Error(), "cut off (content_filter)") {
		t.Errorf("got %+v and %v, want %+v and a cut-off", usage, err, want)
	}
}

func TestStrictServerLosesOptionalFields(t *testing.T) {
	server, replier, turn := start(t, jobs.Endpoint{API: jobs.APIOpenAIChat, MaxOutput: 77}, func(r scripted.Request) scripted.Reply {
		for _, field := range []string{"prompt_cache_key", "stream_options", "max_tokens"} {
			if strings.Contains(string(r.Body), field) {
				return scripted.Reply{Status: 422, Text: "unknown field " + field}
			}
		}
		return scripted.Reply{Text: "Fine."}
	})
	for range 2 {
		if _, usage, err := replier.Reply(t.Context(), turn); err != nil || usage.Requests != 1 {
			t.Fatalf("got %+v and %v", usage, err)
		}
	}
	requests := server.Requests()
	if len(requests) != 5 {
		t.Fatalf("%d requests, want three refusals and two replies", len(requests))
	}
	if body := string(requests[4].Body); !strings.Contains(body, `"max_completion_tokens":77`) {
		t.Errorf("the output limit is lost in %s", body)
	}
}
