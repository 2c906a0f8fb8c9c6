package model

import (
	"slices"
	"strings"
)

// meanings says what each error of a service means. The first row that matches decides.
//
// Services share no error codes, and one status has several meanings: 429 is a rate
// limit or an empty account, and 400 may be a wrong key. So rows with a service's own
// words come first, and those that go by the status alone come last.
var meanings = []meaning{
	// The model wrote something that the service could not parse, and may do better.
	{fault: faultServer, says: unparsed},

	// The service declines what is asked. It may quote the request, so this comes before other words.
	{fault: faultPolicy, says: []string{`"type":"refusal"`}},                                                              // Anthropic
	{fault: faultPolicy, says: []string{"cyber_policy", "bio_policy", "policy_violation", "violating our usage policy"}},  // OpenAI
	{fault: faultPolicy, says: []string{`"content_filter"`, "responsibleaipolicyviolation", "content management policy"}}, // Azure
	{fault: faultPolicy, status: 403, says: []string{"flagged", "moderation"}},                                            // OpenRouter

	// OpenRouter has reserved the credit for other requests, and frees it as they end.
	{fault: faultRateLimit, says: []string{"in_flight_budget_exhausted", "openrouter_in_flight_budget"}},

	// Quota or credit is spent.
	{fault: faultQuota, status: 402},
	{fault: faultQuota, says: []string{
		"insufficient_quota", "billing_error", "billing_hard_limit", "credit balance", "available credits", "insufficient credit",
		"insufficient balance", "spend limit", "spending limit", "spend_limit", "usage limit", "usage_limit", "key limit exceeded",
		"perday", "credits are depleted", "spending cap", "usage_not_included",
	}},

	// The key is refused.
	{fault: faultAuth, status: 401},
	{fault: faultAuth, says: badKey},
	{fault: faultAuth, status: 403},

	// Requests that ran side by side have filled the cache that they share.
	{fault: faultServer, says: cacheFull}, // llama.cpp, LM Studio

	// The conversation is too long.
	{fault: faultOverflow, status: 413},
	{fault: faultOverflow, says: []string{
		"context_length", "context length", "context window", "context size", "context limit", "prompt is too long",
		"maximum prompt length", "request too large", "exceeds the maximum number of tokens", "reduce the length",
	}},

	// An error inside a stream that gives no status is the service's own, unless it says otherwise.
	{fault: faultRateLimit, status: inStream, says: []string{"rate_limit"}},
	{fault: faultRequest, status: inStream, says: []string{"invalid_request", "invalid_prompt"}},
	{fault: faultServer, status: inStream},

	{fault: faultRateLimit, status: 429},
	{fault: faultServer, status: 408},
	{fault: faultServer, status: 409},
	{fault: faultRequest, status: 501},
	{fault: faultServer, status: any5xx},
}

var (
	badKey = []string{
		"invalid_api_key", "api_key_invalid", "incorrect api key", "invalid api key", "api key not valid", "valid api key",
		"authentication_error",
	}
	cacheFull = []string{"context size has been exceeded"}
	unparsed  = []string{"tool_use_failed", "output_parse_failed"} // Groq
)

// meaning is a row of meanings.
type meaning struct {
	fault fault
	// status is the HTTP status that the error must have, or give as its code. Zero stands for any.
	status int
	// says has phrases in lower case, of which the error's body must hold one. Nil stands for any body.
	says []string
}

// What a row's status can be, other than one of HTTP's.
const (
	inStream = -1 - iota
	any5xx
)

// meaningOf finds an error's row. One that has none is a refusal of the request.
func meaningOf(e *ServiceError) meaning {
	status, body := e.status(), strings.ToLower(e.Body)
	for _, m := range meanings {
		if m.hasStatus(status) && (m.says == nil || holdsAny(body, m.says)) {
			return m
		}
	}
	return meaning{fault: faultRequest}
}

func (m meaning) hasStatus(status int) bool {
	switch m.status {
	case 0:
		return true
	case inStream:
		return status == 0
	case any5xx:
		return status >= 500
	}
	return status == m.status
}

func holdsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
