package api

// Remark is a user's message to a running job, of at most MaxSaid bytes.
type Remark struct {
	// Job is an id or a unique prefix.
	Job  string `json:"job"`
	Text string `json:"text"`
	// ID tells one message from another, so that a job reads each once however
	// often it is sent. The client makes one up if it is empty.
	ID string `json:"id,omitempty"`
	// Again says that the job may have it already, from a call that was cut off.
	Again bool `json:"again,omitempty"`
}

// Told is a job that has taken a message.
type Told struct {
	Job
	// Remark is the message's id. The transcript has it with the message, once that is read.
	Remark string `json:"remark"`
	// AfterAnswer says that the job cannot read it until it has answered its task.
	AfterAnswer bool `json:"after_answer,omitempty"`
}
