package model

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Endless is a reply that goes on until the client hangs up: Start, and then
// Piece again and again. A # in Piece becomes its number, counted from 0.
type Endless struct {
	API          jobs.API
	Name         string
	Start, Piece string
	// Status is 200 when zero.
	Status int
}

// Serve answers every request for a reply with e. The caller closes the server.
func (e Endless) Serve() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		w.WriteHeader(max(e.Status, http.StatusOK))
		_, err := io.WriteString(w, e.Start)
		for n := 0; err == nil; n++ {
			_, err = io.WriteString(w, strings.ReplaceAll(e.Piece, "#", fmt.Sprint(n)))
		}
	}))
}

// EndlessReplies has each way in which a reply of each protocol can grow without
// end. Those that grow by text do so by word at a time.
func EndlessReplies(word string) []Endless {
	data := func(event string) string { return "data: " + event + "\n\n" }
	chat := func(name, delta string) Endless {
		return Endless{API: jobs.APIOpenAIChat, Name: name, Piece: data(`{"choices":[{"delta":{` + delta + `}}]}`)}
	}
	named := func(kind, fields string) string {
		return "event: " + kind + "\n" + data(`{"type":"`+kind+`",`+fields+`}`)
	}
	responses := func(name, kind, fields string) Endless {
		return Endless{API: jobs.APIOpenAIResponses, Name: name, Piece: named("response."+kind, fields)}
	}
	anthropic := func(name, block, delta string) Endless {
		return Endless{
			API: jobs.APIAnthropic, Name: name,
			Start: named("content_block_start", `"index":0,"content_block":{"type":"`+block+`"}`),
			Piece: named("content_block_delta", `"index":0,"delta":{`+delta+`}`),
		}
	}
	text, filler := `"`+word+`"`, strings.Repeat("x", 4096)
	replies := []Endless{
		chat("text", `"content":`+text),
		chat("refusal", `"refusal":`+text),
		chat("reasoning", `"reasoning":`+text),
		chat("reasoning content", `"reasoning_content":`+text),
		chat("thinking", `"content":[{"type":"thinking","thinking":[{"text":`+text+`}]}]`),
		chat("detail", `"reasoning_details":[{"type":"reasoning.text","text":`+text+`}]`),
		chat("details", `"reasoning_details":[{}]`),
		chat("fields", `"reasoning_details":[{"type":"reasoning.text","`+filler+`#":1}]`),
		chat("arguments", `"tool_calls":[{"index":0,"function":{"arguments":`+text+`}}]`),
		chat("calls", `"tool_calls":[{"id":"#","function":{"name":"f"}}]`),
		responses("text", "output_text.delta", `"delta":`+text),
		responses("reasoning", "reasoning_text.delta", `"delta":`+text),
		responses("arguments", "function_call_arguments.delta", `"delta":`+text),
		responses("items", "output_item.done", `"item":{}`),
		anthropic("text", "text", `"type":"text_delta","text":`+text),
		anthropic("thinking", "thinking", `"type":"thinking_delta","thinking":`+text),
		anthropic("signature", "thinking", `"type":"signature_delta","signature":`+text),
		anthropic("arguments", "tool_use", `"type":"input_json_delta","partial_json":`+text),
		{API: jobs.APIAnthropic, Name: "blocks", Piece: named("content_block_start", `"index":#,"content_block":{"type":"text"}`)},
		{API: jobs.APIAnthropic, Name: "event", Start: "event: content_block_delta\n", Piece: "data: " + filler + "\r\n"},
	}
	for _, api := range []jobs.API{jobs.APIOpenAIChat, jobs.APIOpenAIResponses, jobs.APIAnthropic} {
		replies = append(replies,
			Endless{API: api, Name: "line", Start: `data: {"text":"`, Piece: filler},
			Endless{API: api, Name: "list", Start: `data: {"choices":[`, Piece: "{},"},
			Endless{API: api, Name: "error event", Start: "event: error\n" + `data: {"error":{"message":"`, Piece: filler},
			Endless{API: api, Name: "error body", Status: http.StatusBadRequest, Piece: filler},
		)
	}
	return replies
}
