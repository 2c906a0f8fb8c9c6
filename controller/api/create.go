package api

// Create asks for a run in which an agent writes a script. The run's result is
// the script's path.
type Create struct {
	Task string `json:"task"`
	// Name, if empty, is the agent's to choose.
	Name string `json:"name,omitempty"`
	// User saves the script in the home folder, and not in the project.
	User      bool   `json:"user,omitempty"`
	Overwrite bool   `json:"overwrite,omitempty"`
	Model     string `json:"model,omitempty"`
}
