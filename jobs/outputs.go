package jobs

// The variables that name a job's own outputs, those of earlier steps, and those of its last attempt.
const (
	OutVar     = "PACKETFLOW_OUT"
	InVar      = "PACKETFLOW_IN"
	LastOutVar = "PACKETFLOW_LAST_OUT"
)

// Bounds on Outputs.Files: their number, and the bytes of a path.
const (
	maxOutputsListed = 200
	maxOutputPath    = 1 << 10
)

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

// Add counts a file, and lists it if there is room.
func (o *Outputs) Add(file Output) {
	o.Count++
	o.Bytes += file.Size
	if len(o.Files) < maxOutputsListed && len(file.Path) <= maxOutputPath {
		o.Files = append(o.Files, file)
	}
}

// At gives the outputs a place.
func (o *Outputs) At(path string) Input { return Input{Path: path, Run: o.Run, Job: o.Job} }

// Output is one such file. Its path is relative, and has forward slashes.
type Output struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Inputs are what a job finds in $PACKETFLOW_IN.
type Inputs struct {
	// Key stands for List, and Run is the run in whose folder the computer lays that out, once for all
	// jobs that read it. From then on a spec needs no List. Key is empty if the list is.
	Run  string  `json:"run"`
	Key  string  `json:"key,omitempty"`
	List []Input `json:"list,omitempty"`
	// Judged are more for this job alone: the outputs of the work that it judges.
	Judged []Input `json:"judged,omitempty"`
}

// Input gives one job's outputs their place in $PACKETFLOW_IN, and in the folder that a fetch writes.
type Input struct {
	// Path is relative, such as STEP or STEP/ITEM. Each of its elements is a safe name.
	Path string `json:"path"`
	// Run and Job name the job that really made them, which for a reused result is of an earlier run.
	Run string `json:"run"`
	Job string `json:"job"`
}
