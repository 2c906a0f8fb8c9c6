package api

// Items is how the items of an independent step stand. Each is one fan_out value,
// with its own attempts. The verdict on each attempt is in its job's Verification.
type Items struct {
	Total int `json:"total"`
	// MinPassed is how many must pass for the step to pass.
	MinPassed int `json:"min_passed"`
	// Passed counts those that passed, or completed if nothing judges them.
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Failures are in fan_out order. They are listed once the step has ended.
	Failures []FailedItem `json:"failures,omitempty"`
}

// FailedItem is an item that did not pass.
type FailedItem struct {
	// Index is its place in fan_out, from 0, and Item the value there, cut if it is long.
	Index int    `json:"index"`
	Item  string `json:"item"`
	// Label is that of its work jobs, and Job the last of them, if any was started.
	Label    string `json:"label"`
	Job      string `json:"job,omitempty"`
	Attempts int    `json:"attempts"`
	Error    string `json:"error"`
}
