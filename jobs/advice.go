package jobs

// Phrases of the agent's messages that the controller completes, since only it knows
// the computer's name and how a run was started. Older agents use the same words.
const (
	// ComputerTable stands for the computer's own table in config.toml.
	ComputerTable = "[computers.NAME]"
	// AdviseNewRun marks a failure that no resume can mend.
	AdviseNewRun = "start a new run"
	// KeptNotOver is why a prune keeps all of a run that is still needed.
	KeptNotOver = "its run is not over"
)
