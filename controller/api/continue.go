package api

// Continue asks for a new run that goes on from the files and the conversation of an ended run's job.
type Continue struct {
	RunRef
	// Job is an id or its start, a label or a fan_out value. Without it the run must have one obvious job.
	Job string `json:"job,omitempty"`
	// Text is the job's next message.
	Text string `json:"text"`
	// ID, Model, Budget and SendKey are as in Start. If HandOff is nil, the new run
	// is handed off if the earlier one was, unless that would need a key to be sent.
	ID      string `json:"id,omitempty"`
	Model   string `json:"model,omitempty"`
	Budget  *int64 `json:"budget,omitempty"`
	HandOff *bool  `json:"hand_off,omitempty"`
	SendKey *bool  `json:"send_key,omitempty"`
	// MaxCost is as in Start, and covers the new run alone.
	MaxCost *float64 `json:"max_cost,omitempty"`
	// Secrets are as in Start, and add to those of the earlier run.
	Secrets []string `json:"secrets,omitempty"`
}
