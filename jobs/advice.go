package jobs

// Phrases that a later reader of a message completes or acts on, since the author does not know
// the computer's name, how a run was started or who will read it. Older agents use the same words.
const (
	// ComputerTable stands for the computer's own table in config.toml.
	ComputerTable = "[computers.NAME]"
	// AdviseNewRun marks a failure that no resume can mend.
	AdviseNewRun = "start a new run"
	// AdviseTerminal begins the advice for a login that nobody could be asked for.
	AdviseTerminal = "; run packetflow in a terminal to give it"
	// KeptNotOver is why a prune keeps all of a run that is still needed.
	KeptNotOver = "its run is not over"
)
