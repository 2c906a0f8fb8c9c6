package jobs

// Outputs are the files that a job has left in $PACKETFLOW_OUT.
type Outputs struct {
	// Run and Job name the job that made them, which for a reused result is of an earlier run.
	Run string `json:"run"`
	Job string `json:"job"`
	// Files lists the first of them, in the order of their paths. Count and Bytes cover them all.
	Files []Output `json:"files"`
	Count int      `json:"count"`
	Bytes int64    `json:"bytes"`
}

// At gives the outputs a place.
func (o *Outputs) At(path string) Input { return Input{Path: path, Run: o.Run, Job: o.Job} }

// Output is one such file. Its path is relative, and has forward slashes.
type Output struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Input gives one job's outputs their place in $PACKETFLOW_IN, and in the folder that a fetch writes.
type Input struct {
	// Path is relative, such as STEP or STEP/ITEM. Each of its elements is a safe name.
	Path string `json:"path"`
	// Run and Job name the job that really made them, which for a reused result is of an earlier run.
	Run string `json:"run"`
	Job string `json:"job"`
}
