package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// TestReportedAnswers replays what services are documented or reported to send. To keep a new answer, add an entry.
func TestReportedAnswers(t *testing.T) {
	t.Parallel()
	for name, r := range reports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r.replay(t)
		})
	}
}

var reports = map[string]report{
	"Anthropic gets the key in one header": {
		api:     jobs.APIAnthropic,
		answers: []answer{claudeDone.to("Authorization: Bearer " + testKey).without("X-Api-Key")},
		text:    "Done.",
	},
	"a copy of Anthropic's API reads only X-Api-Key": {
		api: jobs.APIAnthropic,
		answers: []answer{
			refusal(401, "x-api-key header is required"),
			claudeDone.to("X-Api-Key: "+testKey, "Be brief.").without("Authorization"),
			claudeDone.to("X-Api-Key").without("Authorization"),
		},
		text: "Done.",
	},
	"Anthropic refuses the key in either header": {
		api:     jobs.APIAnthropic,
		answers: []answer{refusal(403, "This key may not use that model."), refusal(401, "invalid x-api-key")},
		code:    jobs.CodeAuth, words: "may not use that model",
	},
	"Anthropic declines, with a category and an explanation": {
		api: jobs.APIAnthropic, effort: "high",
		answers: []answer{claudeSays("Here", `"refusal","stop_details":`+
			`{"type":"refusal","category":"reasoning_extraction","explanation":"It asks for the model's reasoning."}`)},
		code: jobs.CodeFailed, words: "under its usage policy (reasoning_extraction: It asks for the model's reasoning.): reword",
	},
	"Anthropic declines with no details": {
		api:     jobs.APIAnthropic,
		answers: []answer{claudeSays("", `"refusal","stop_details":null`)},
		code:    jobs.CodeFailed, words: "under its usage policy (refusal)",
	},
	"Anthropic's context fills during the reply": {
		api:     jobs.APIAnthropic,
		earlier: append(called("a", strings.Repeat("old ", 5000)), called("b", "new")...),
		answers: []answer{
			claudeSays("So far", `"model_context_window_exceeded"`).to("old old"),
			claudeDone.to(jobs.OutputDropped, "So far").without("old old"),
		},
		text: "Done.",
	},
	"an older Claude writes less than is asked for": {
		api: jobs.APIAnthropic,
		answers: []answer{
			refusal(400, "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for claude-opus-4-1"),
			claudeDone.to(`"max_tokens":32000`),
		},
		text: "Done.", notice: "at most 32000 tokens",
	},

	"DeepSeek wants reasoning in a reply that has none": {
		effort:  "high",
		earlier: []jobs.Message{{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}}}},
		answers: []answer{
			deepSeekRefusal.without("reasoning_content"),
			stream(delta(`"reasoning_content":"hm","tool_calls":[`+readCall+`]`), finish("tool_calls")).to(`"reasoning_content":" "`),
			done.to(`"reasoning_content":" "`, `"reasoning_content":"hm"`, `"reasoning_effort":"high"`),
		},
		text: "Done.",
	},
	"DeepSeek is never content": {
		effort:  "high",
		answers: []answer{deepSeekRefusal, deepSeekRefusal},
		code:    jobs.CodeFailed, words: "must be passed back",
	},

	"Mistral takes no user's message after a result": {
		model: "mistral-medium-latest", earlier: append(called("a", "text"), jobs.Message{Role: jobs.RoleUser, Text: "Hurry."}),
		answers: []answer{done.to(`"tool_call_id":"a"},{"role":"assistant"`)},
		text:    "Done.",
	},
	"Mistral under another name": {
		earlier: append(called("a", "text"), jobs.Message{Role: jobs.RoleUser, Text: "Hurry."}),
		answers: []answer{
			{status: 400, body: `{"object":"error","message":"Unexpected role 'user' after role 'tool'",` +
				`"type":"invalid_request_message_order"}`},
			done.to(`"tool_call_id":"a"},{"role":"assistant"`),
		},
		text: "Done.",
	},

	"OpenRouter's requests in flight have reserved the credit": {
		answers: []answer{
			{status: 402, retryAfter: "0.3", body: `{"error":{"code":402,"message":"This request would exceed your available credits ` +
				`given your current in-flight requests.","metadata":{"reason":"in_flight_budget_exhausted",` +
				`"limit_source":"openrouter_in_flight_budget"}}}`},
			done,
		},
		text: "Done.", notice: "trying again in 300ms",
	},
	"OpenRouter's credit does not cover the longest reply": {
		answers: []answer{
			canAfford(56272).without("max_tokens"), done.to(`"max_tokens":16384`),
			canAfford(8000).to(`"max_tokens":16384`), done.to(`"max_tokens":6000`),
		},
		text: "Done.", notice: "the credit is low",
	},
	"OpenRouter's credit is topped up": {
		maxOutput: 9000,
		answers:   []answer{canAfford(8000), cutAt(6000).to(`"max_tokens":6000`), done.to(`"max_tokens":9000`)},
		text:      "Done.",
	},
	"OpenRouter's credit is nearly spent": {
		answers: []answer{canAfford(403)},
		code:    jobs.CodeQuota, words: "add credit",
	},
	"OpenRouter finds one request too dear": {
		answers: []answer{tooDear, tooDear.to(`"max_tokens":16384`)},
		code:    jobs.CodeQuota, words: "add credit",
	},
	"OpenRouter streams a 402 after a comment": {
		answers: []answer{stream(`{"error":{"code":402,"message":"Payment is required"},` +
			`"choices":[{"delta":{},"finish_reason":"error"}]}`)},
		code: jobs.CodeQuota, words: "(Payment is required)",
	},
	"OpenRouter streams a 429, and a 502 in a choice": {
		answers: []answer{
			stream(`{"error":{"code":429,"message":"Slow down"}}`),
			stream(delta(`"content":"Par"`),
				`{"choices":[{"finish_reason":"error","error":{"code":502,"message":"Provider disconnected"}}]}`),
			done,
		},
		text: "Done.", notice: "failed (Provider disconnected)",
	},
	"OpenRouter streams a 400 of the service behind it": {
		answers: []answer{stream(`{"error":{"code":400,"message":"Provider returned error",` +
			`"metadata":{"raw":"{\"error\":{\"message\":\"No such tool\"}}"}}}`)},
		code: jobs.CodeFailed, words: "refused the request (Provider returned error: No such tool)",
	},
	"OpenRouter sends a 503 as a plain 200": {
		answers: []answer{{status: 200, body: `{"error":{"code":503,"message":"No provider is available"}}`}, done},
		text:    "Done.",
	},
	"OpenRouter's moderation quotes the input": {
		answers: []answer{{status: 403, body: `{"error":{"code":403,"message":"Your input was flagged",` +
			`"metadata":{"flagged_input":"an invalid API key, and the usage limit"}}}`}},
		code: jobs.CodeFailed, words: "under its usage policy",
	},

	"Groq stops at its small default": {
		answers: []answer{cutAt(2048).without("max_tokens"), done.to(`"max_tokens":16384`), done.to(`"max_tokens":16384`)},
		text:    "Done.",
	},
	"the user's own limit is never raised": {
		maxOutput: 2048,
		answers:   []answer{cutAt(2048), groqUnparsed("tool_use_failed"), done.to(`"max_tokens":2048`)},
		text:      "Done.",
	},
	"Groq's model writes less than the raised limit": {
		answers: []answer{cutAt(2048), groqAtMost("max_tokens"), groqAtMost("max_completion_tokens"), done.to(`"max_tokens":8192`)},
		text:    "Done.",
	},
	"Groq counts the raised limit against the minute": {
		answers: []answer{
			cutAt(2048),
			refusal(413, "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 16500").to("max_tokens"),
			done.without("max_tokens"),
		},
		text: "Done.",
	},
	"Groq cannot parse what its model wrote": {
		answers: []answer{groqUnparsed("output_parse_failed"), groqUnparsed("tool_use_failed").to(`"max_tokens":16384`), done},
		text:    "Done.", notice: "Parsing failed",
	},

	"Gemini's credit is spent": {
		answers: []answer{gemini(429, "Your prepayment credits are depleted.", "RESOURCE_EXHAUSTED")},
		code:    jobs.CodeQuota, words: "(HTTP 429: Your prepayment credits are depleted.): add credit",
	},
	"Gemini's day is spent": {
		answers: []answer{{status: 429, body: `[{"error":{"code":429,"message":"You exceeded your current quota.",` +
			`"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]}}]`}},
		code: jobs.CodeQuota, words: "wait for it to renew",
	},
	"Gemini ends a stream with a list": {
		answers: []answer{{body: gemini(429, "Your prepayment credits are depleted.", "RESOURCE_EXHAUSTED").body}},
		code:    jobs.CodeQuota, words: "(Your prepayment credits are depleted.): add credit",
	},
	"Gemini's minute is spent": {
		answers: []answer{
			gemini(429, "You exceeded your current quota, please check your plan and billing details.", "RESOURCE_EXHAUSTED"),
			done,
		},
		text: "Done.", notice: "is limiting requests (HTTP 429: You exceeded",
	},
	"Gemini wants another model's call signed": {
		earlier: called("a", "text"),
		answers: []answer{
			gemini(400, "Function call is missing a thought_signature in functionCall parts.", "INVALID_ARGUMENT"),
			done.to(`"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}`),
		},
		text: "Done.",
	},

	"OpenAI declines in response.failed": {
		api:     jobs.APIOpenAIResponses,
		answers: []answer{failed("cyber_policy", "This request has been flagged for possible cybersecurity risk.")},
		code:    jobs.CodeFailed, words: "under its usage policy (This request has been flagged for possible cybersecurity risk.)",
	},
	"Azure's filter declines in response.failed": {
		api:     jobs.APIOpenAIResponses,
		answers: []answer{failed("content_filter", "The response was filtered.")},
		code:    jobs.CodeFailed, words: "under its usage policy",
	},
	"a gateway streams Azure's refusal as a sentence": {
		answers: []answer{stream(`{"error":{"message":"Error code: 400 - {'error': {'code': 'content_filter', ` +
			`'innererror': {'code': 'ResponsibleAIPolicyViolation'}}}"}}`)},
		code: jobs.CodeFailed, words: "under its usage policy",
	},
	"OpenAI breaks down in response.failed": {
		api:     jobs.APIOpenAIResponses,
		answers: []answer{failed("server_error", "An error occurred."), responsesDone},
		text:    "Done.",
	},
	"Azure gives encrypted reasoning only at the end": {
		api: jobs.APIOpenAIResponses,
		answers: []answer{
			stream(itemDone(`{"type":"reasoning","id":"rs_1","summary":[]}`), itemDone(callItem),
				`{"type":"response.completed","response":{"output":[`+
					`{"type":"reasoning","id":"rs_1","encrypted_content":"E"},`+callItem+`]}}`),
			responsesDone.to(`"encrypted_content":"E"},{"type":"function_call"`),
		},
		text: "Done.",
	},

	"Kimi's call ids go to Anthropic": {
		api: jobs.APIAnthropic, earlier: append(called(kimiID, "text"), called("call_1", "text")...),
		answers: []answer{claudeDone.to(`"tool_use_id":"call_1"`).without(kimiID)},
		text:    "Done.",
	},
	"Kimi's call ids go back to Kimi": {
		earlier: called(kimiID, "text"),
		answers: []answer{done.to(`"id":"`+kimiID, `"tool_call_id":"`+kimiID)},
		text:    "Done.",
	},
	"Kimi's call ids go to Claude through OpenRouter": {
		earlier: called(kimiID, "text"),
		answers: []answer{
			refusal(400, "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"),
			done.without(kimiID),
		},
		text: "Done.",
	},
	"a long call id goes to OpenAI": {
		earlier: called(strings.Repeat("x", 81), "text"),
		answers: []answer{
			refusal(400, "Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40"),
			done.without("xxx"),
		},
		text: "Done.",
	},
	"Claude's call ids go to Mistral": {
		earlier: called("toolu_01A", "text"),
		answers: []answer{refusal(400, "Tool call id was toolu_01A but must be a-z, A-Z, 0-9, with a length of 9."), done.without("toolu")},
		text:    "Done.",
	},

	"an open model thinks in its text": {
		answers: []answer{
			stream(delta(`"content":"<think>Read it.</think>\n","tool_calls":[`+readCall+`]`), finish("tool_calls")),
			says("\n<th", "ink>\nI have it.</", "think>\n", "\nDone", ".").to(`"content":"\u003cthink\u003eRead it.\u003c/think\u003e\n"`),
		},
		text: "Done.",
	},
	"an open model quotes the tags": {
		answers: []answer{says("<", "b>It drops `<think>` to\n</think>")},
		text:    "<b>It drops `<think>` to\n</think>",
	},
}

const (
	kimiID   = "functions.read_file:0"
	readCall = `{"id":"b","type":"function","function":{"name":"read","arguments":"{}"}}`
	callItem = `{"type":"function_call","call_id":"b","name":"read","arguments":"{}"}`
)

var (
	done          = says("Done.")
	claudeDone    = claudeSays("Done.", `"end_turn"`)
	responsesDone = stream(`{"type":"response.output_text.delta","delta":"Done."}`,
		itemDone(`{"type":"message","content":[{"type":"output_text","text":"Done."}]}`), `{"type":"response.completed","response":{}}`)

	deepSeekRefusal = refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
	tooDear         = answer{status: 402, body: `{"error":{"code":402,"message":"Too dear","metadata":{"reason":"weight_exceeds_budget"}}}`}
)

// called is another model's call, and its result.
func called(id, result string) []jobs.Message {
	return []jobs.Message{
		{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: id, Name: "read", Arguments: "{}"}}},
		{Role: jobs.RoleTool, CallID: id, Text: result},
	}
}

func refusal(status int, message string) answer {
	return answer{status: status, body: fmt.Sprintf(`{"error":{"type":"invalid_request_error","message":%q}}`, message)}
}

// stream starts with a comment, as OpenRouter's do.
func stream(events ...string) answer {
	return answer{body: ": OPENROUTER PROCESSING\n\ndata: " + strings.Join(events, "\n\ndata: ") + "\n\n"}
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}
func itemDone(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func says(pieces ...string) answer {
	var events []string
	for _, piece := range pieces {
		events = append(events, delta(fmt.Sprintf(`"content":%q`, piece)))
	}
	return stream(append(events, finish("stop"))...)
}

func cutAt(tokens int) answer {
	return stream(delta(`"content":"So far"`), finish("length"),
		fmt.Sprintf(`{"usage":{"prompt_tokens":90,"completion_tokens":%d}}`, tokens))
}

func claudeSays(text, stop string) answer {
	var body strings.Builder
	for _, event := range []string{
		`{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":90}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`, text),
		`{"type":"message_delta","delta":{"stop_reason":` + stop + `},"usage":{"output_tokens":5}}`,
		`{"type":"message_stop"}`,
	} {
		var named struct{ Type string }
		_ = json.Unmarshal([]byte(event), &named)
		fmt.Fprintf(&body, "event: %s\ndata: %s\n\n", named.Type, event)
	}
	return answer{body: body.String()}
}

func failed(code, message string) answer {
	return stream(fmt.Sprintf(`{"type":"response.failed","response":{"status":"failed","error":{"code":%q,"message":%q}}}`, code, message))
}

func gemini(status int, message, kind string) answer {
	return answer{status: status, body: fmt.Sprintf(`[{"error":{"code":%d,"message":%q,"status":%q}}]`, status, message, kind)}
}

func canAfford(tokens int) answer {
	return refusal(402, fmt.Sprintf("This request requires more credits, or fewer max_tokens. "+
		"You requested up to 65536 tokens, but can only afford %d.", tokens))
}

func groqAtMost(field string) answer {
	return refusal(400, "`"+field+"` must be less than or equal to `8192`, the maximum value for `"+field+
		"` is less than the `context_window` for this model").to(field)
}

func groqUnparsed(code string) answer {
	return answer{status: 400, body: `{"error":{"message":"Parsing failed.","type":"invalid_request_error","code":"` + code +
		`","failed_generation":"We need to check the context length and the usage policy."}}`}
}
