package api

// Stats sums a run up.
type Stats struct {
	Agents        Agents      `json:"agents"`
	Tools         ToolCounts  `json:"tools"`
	ModelRequests int64       `json:"model_requests"`
	Tokens        Tokens      `json:"tokens"`
	Permissions   Permissions `json:"permissions"`
	Budget        Budget      `json:"budget"`
	DurationMS    int64       `json:"duration_ms"`
	Phases        []Phase     `json:"phases"`
	// Cost is that of every attempt, and MaxCostUSD the cap on it, if there is one.
	Cost
	MaxCostUSD float64 `json:"max_cost_usd,omitempty"`
	// NullBranches counts a script's failed branches that became null.
	NullBranches int `json:"null_branches"`
}

// Agents counts calls by the state of their latest attempt. Failed includes
// lost and Paused, and Completed includes Cached.
type Agents struct {
	Total     int `json:"total"`
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Completed int `json:"completed"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Cached    int `json:"cached"`
	Paused    int `json:"paused,omitempty"`
}

// ToolCounts counts tool calls.
type ToolCounts struct {
	Total  int            `json:"total"`
	ByName map[string]int `json:"by_name"`
}

// Tokens counts tokens. Total is Input plus Output, which include the others.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	Total      int64 `json:"total"`
}

// Permissions counts the questions put to the user, and the refusals.
type Permissions struct {
	Requests int `json:"requests"`
	Denials  int `json:"denials"`
}

// Budget is a run's tokens. Total and Remaining are null without a limit.
type Budget struct {
	Total     *int64 `json:"total"`
	Spent     int64  `json:"spent"`
	Remaining *int64 `json:"remaining"`
}

// Phase is a phase, and the time for which any of its jobs ran.
type Phase struct {
	Title      string `json:"title"`
	DurationMS int64  `json:"duration_ms"`
}
