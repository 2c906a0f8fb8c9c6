package api

import (
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// MaxSaid is the most bytes in one message of a user's.
const MaxSaid = 256 << 10

// Say is a user's message to the foreground agent. The agent works on the
// session's computer, or on this machine if the client has no session.
type Say struct {
	// Conversation is an id, a unique prefix or "last". Empty begins a new one.
	Conversation string `json:"conversation,omitempty"`
	Text         string `json:"text"`
	// Results names ended runs. The agent gets their results ahead of Text,
	// and unasked those of the runs that it launched, once they have ended.
	Results []string `json:"results,omitempty"`
	// Model, if set, is the conversation's from this turn on.
	Model string `json:"model,omitempty"`
	// Compact asks for a summary, which the agent then has in place of the earlier
	// turns. Text may be empty, or say what matters most. No results come with it.
	Compact bool `json:"compact,omitempty"`
}

// Conversation is a stored talk with the foreground agent.
type Conversation struct {
	ID string `json:"id"`
	// Title is the start of the first message.
	Title    string `json:"title"`
	Computer string `json:"computer"`
	// Parent is the conversation that this one was forked from.
	Parent string `json:"parent,omitempty"`
	// Busy says that the last turn is still being answered.
	Busy    bool      `json:"busy"`
	Updated time.Time `json:"updated_at"`

	// The rest is left out of lists.
	Root  string `json:"root,omitempty"`
	Model string `json:"model,omitempty"`
	Turns []Turn `json:"turns,omitempty"`
}

// Turn is one message of the user's, and the job that answers it.
type Turn struct {
	Conversation string `json:"conversation"`
	// Job has the turn's transcript, once it has started.
	Job  string `json:"job"`
	Text string `json:"text"`
	// Results are the runs whose results came with Text, and Launched those
	// that the agent started or resumed.
	Results  []string `json:"results,omitempty"`
	Launched []string `json:"launched,omitempty"`

	// Status is cancelled after an interruption. Whatever it is, the
	// conversation can go on.
	Status jobs.Status `json:"status"`
	Answer string      `json:"answer,omitempty"`
	Error  string      `json:"error,omitempty"`
	Tokens Tokens      `json:"tokens"`
}

// TurnUpdate is news of a turn that is being answered.
type TurnUpdate struct {
	// Events are new, and are as in a followed job's log. The first message
	// among them is the user's own.
	Events []jobs.Event
	// Launched are the runs that the agent has started or resumed since the last update.
	Launched []string

	// The rest is the state now, and stands in every update.
	WaitingOn     Waiting
	WaitingDetail string
	Questions     []Question
}
