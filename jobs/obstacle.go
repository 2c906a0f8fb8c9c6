package jobs

// Obstacle is how the place that a job was given seems to have made its command fail. It is
// guessed from the command's complaints, and kept apart from those, since replay hashes cover them.
type Obstacle struct {
	// ReadOnly says that a job which may not write was refused a write.
	ReadOnly bool `json:"read_only,omitempty"`
	// Ignored is a path of the project that the command missed, and that its
	// worktree or synced copy lacks because git ignores it.
	Ignored string `json:"ignored,omitempty"`
	// Absent says that the computer's root does not have that path either.
	Absent bool `json:"absent,omitempty"`
}
