package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

// Session is what commands can ask of the session that they were typed in.
// Its methods are safe for concurrent use.
type Session interface {
	// Background follows a run beside the prompt, and Attach in its place.
	Background(api.Run)
	Attach(context.Context, api.Run) error

	// Conversation is the present one's id. It is empty before the first message.
	Conversation() string
	// Switch goes on with another conversation. The zero one is a new one.
	Switch(api.Conversation)
	// Bring and UseModel hold for the next message.
	Bring(run string)
	UseModel(model string)
	// Compact has the conversation summarised. focus may say what matters most.
	// A screen shows the turn and its problems itself, and returns it with no answer.
	Compact(ctx context.Context, focus string) (api.Turn, error)

	Quit()
}

// Opening is how a session begins.
type Opening struct {
	// Conversation is the one to go on with, if any.
	Conversation api.Conversation
	Model        string
}

// opensSession makes the bare command open a session.
func (c *invocation) opensSession(root *cobra.Command) {
	var computer, resume, fork string
	var opening Opening
	c.computerFlag(root, &computer)
	flags := root.Flags()
	flags.StringVar(&resume, "resume", "", "go on with a stored `SESSION`, or with \"last\"")
	flags.StringVar(&fork, "fork", "", "go on with a copy of a stored `SESSION`")
	c.modelFlag(root, &opening.Model, "the agent's model, as `PROVIDER/MODEL`")
	completeFlag(root, "resume", c.completeSessions)
	completeFlag(root, "fork", c.completeSessions)

	help := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		switch {
		case c.Interact == nil || c.json:
			return help(cmd, args)
		case resume != "" && fork != "":
			return c.misuse(cmd, "give --resume or --fork, and not both")
		case computer == "" && resume+fork != "":
			computer = c.computerOf(ctx, resume+fork)
		}
		c.placeOn(computer)
		if resume != "" {
			opening.Conversation, err = c.Client.Conversation(ctx, resume)
		} else if fork != "" {
			opening.Conversation, err = c.Client.Fork(ctx, fork)
		}
		if err != nil {
			return err
		}
		code, err := c.Interact(ctx, c.App, opening)
		if err == nil && code != 0 {
			return exitCode(code)
		}
		return err
	}
}

// placeOn makes every call inherit a computer. Naming this one binds nothing.
func (c *invocation) placeOn(computer string) {
	if computer != "local" {
		c.Client.Session = cmp.Or(computer, c.Client.Session)
	}
}

// computerOf is where the conversation of that id is. It is empty if there is
// none, which the call that opens it then reports.
func (c *invocation) computerOf(ctx context.Context, id string) string {
	all, _ := c.Client.Conversations(ctx, api.ListRuns{All: true})
	for _, conversation := range all {
		if strings.HasPrefix(conversation.ID, "cv_"+strings.TrimPrefix(id, "cv_")) {
			return conversation.Computer
		}
	}
	return ""
}
