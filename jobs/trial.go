package jobs

// Trial marks a shell job as a check, whose exit is a verdict. If it fails, its
// result has Findings.
type Trial struct {
	// Base says that no work has been done yet. The job then fails, in place of
	// giving a verdict, if its output shows that the check did not really run.
	Base bool `json:"base,omitempty"`
	// MayLackFile makes it a verdict that the command names a file which the
	// project does not have, since the task may be to write that file.
	MayLackFile bool `json:"may_lack_file,omitempty"`
}

// Findings are what the whole output of a failed check says.
type Findings struct {
	// Failed are the lines that name a failed test, less their times and numbers,
	// so that those of two runs compare. More says that there were too many to list.
	Failed []string `json:"failed,omitempty"`
	More   bool     `json:"more,omitempty"`
	// Missing is the file of the project that the command names, under Trial.MayLackFile.
	Missing string `json:"missing,omitempty"`
	// Log is the output, and Excerpt the parts of it that tell of failures. They
	// are set only if Command.Tail does not hold all of it.
	Log     string `json:"log,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
}
