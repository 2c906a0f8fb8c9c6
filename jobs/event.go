package jobs

import "time"

// EventKind says which field of an Event is set.
type EventKind string

// The kinds of event. A reader skips those that it does not know.
const (
	EventStarted  EventKind = "started"  // Text is the job's folder, and Seat may be set
	EventWaiting  EventKind = "waiting"  // Text says what the job waits for; or Seat, that it has that now
	EventSetup    EventKind = "setup"    // Setup
	EventSession  EventKind = "session"  // Text is a coding agent's own id for the conversation
	EventMessage  EventKind = "message"  // Message; ends a draft
	EventDraft    EventKind = "draft"    // Text continues the reply being written
	EventOutput   EventKind = "output"   // Text is a shell job's output
	EventNotice   EventKind = "notice"   // Text is for the user; ends a draft
	EventDenied   EventKind = "denied"   // Text says what a permission refused
	EventUsage    EventKind = "usage"    // Usage of calls that the computer made
	EventQuestion EventKind = "question" // Question
	EventAnswered EventKind = "answered" // Answered is no longer open
	EventResult   EventKind = "result"   // Result; always the last

	// EventCompaction has a Compaction, and ends a draft.
	EventCompaction EventKind = "compaction"
	// EventLive has in Text the lines of a command that may still be redrawn, such as
	// a progress bar. They stand below the output, until the next such event or a Message.
	EventLive EventKind = "live"
)

// Event is one entry of a job's journal. Seq counts from 1. It has gaps only where
// a job has printed so much that old events of EventOutput or EventLive were dropped.
type Event struct {
	Seq      uint64    `json:"seq"`
	Time     time.Time `json:"time"`
	Kind     EventKind `json:"kind"`
	Text     string    `json:"text,omitempty"`
	Setup    *Setup    `json:"setup,omitempty"`
	Message  *Message  `json:"message,omitempty"`
	Usage    *Usage    `json:"usage,omitempty"`
	Question *Question `json:"question,omitempty"`
	Answered uint64    `json:"answered,omitempty"`
	Result   *Result   `json:"result,omitempty"`

	// Offset is how many bytes of output came before the Text of an EventOutput.
	Offset int64 `json:"offset,omitempty"`
	// Skipped is how many events just before this one the journal had dropped before it could send them.
	Skipped uint64 `json:"skipped,omitempty"`

	Compaction *Compaction `json:"compaction,omitempty"`
	Seat       *Seat       `json:"seat,omitempty"`
}

// Waits reports whether the event says that its job waits for GPUs.
func (e Event) Waits() bool { return e.Kind == EventWaiting && e.Seat == nil }

// Seat is the part of a computer that a job was given.
type Seat struct {
	// Node is the name of the machine in a Slurm allocation, or else its host name.
	Node string `json:"node,omitempty"`
	// GPUs are the ids of the devices that the job has to itself.
	GPUs []string `json:"gpus,omitempty"`
}

// QuestionKind says what a job is asking for.
type QuestionKind string

// The kinds of question.
const (
	// AskModel wants the next message of the conversation so far.
	AskModel QuestionKind = "model"
	// AskTool wants the result of Call.
	AskTool QuestionKind = "tool"
	// AskPermission wants leave for Action, which Detail describes.
	AskPermission QuestionKind = "permission"
	// AskAllowance wants more money, since the job has spent its Allowance.
	AskAllowance QuestionKind = "allowance"
)

// Question is something that only the controller can answer. It is known by
// the Seq of its event, and stays open through any disconnect.
type Question struct {
	Kind QuestionKind `json:"kind"`
	Call *ToolCall    `json:"call,omitempty"`
	// Action is "shell", "write", "network" or "unconfined".
	Action string `json:"action,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Left is what remains of the job's time limit, if it has one.
	Left time.Duration `json:"left,omitempty"`
	// GoesOn says that the answer to AskModel may be a Compaction, or a reply
	// that is Cut. An agent of the first release takes neither.
	GoesOn bool `json:"goes_on,omitempty"`
}

// CommandMark begins the Detail of a "write" question that is about a command.
// That of an edit begins with the word "edit" or "write".
const CommandMark = "$ "

// Answer settles a question. An Error fails the job.
type Answer struct {
	Question uint64 `json:"question"`
	// Message is the model's reply, or the tool's result.
	Message *Message `json:"message,omitempty"`
	Allowed bool     `json:"allowed,omitempty"`
	Error   *Error   `json:"error,omitempty"`
	// Compaction comes in place of a reply. The job journals it, and asks again.
	Compaction *Compaction `json:"compaction,omitempty"`
	// Allowance is what the job may spend from now on.
	Allowance Money `json:"allowance,omitempty"`
	// Took is the model's time, which counts against the job's limit.
	Took time.Duration `json:"took,omitempty"`
}
