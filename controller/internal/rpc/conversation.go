package rpc

import "github.com/packetflow/packetflow/controller/api"

// The methods of conversations.
var (
	Say           = Method[api.Say, None, api.Turn]{"conversations.say"}
	Conversations = Method[api.ListRuns, None, []api.Conversation]{"conversations.list"}
	Conversation  = Method[string, None, api.Conversation]{"conversations.open"}
	Fork          = Method[string, None, api.Conversation]{"conversations.fork"}
	// Turn returns a turn as it is now. It takes Conversation and Job.
	Turn = Method[api.Turn, None, api.Turn]{"conversations.turn"}
)
