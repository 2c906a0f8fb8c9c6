package api

// Fetch asks for a run's outputs in a local folder.
type Fetch struct {
	RunRef
	// Job, if set, narrows it to one job: by id, label or fan_out value.
	Job string `json:"job,omitempty"`
	// To is the folder. By default it is packetflow-out/RUN, in the caller's own.
	To string `json:"to,omitempty"`
	// Force overwrites the files that no fetch of this run wrote, or that were edited since.
	Force bool `json:"force,omitempty"`
}

// FetchProgress says how much of what a fetch has to bring is here.
type FetchProgress struct {
	Files      int   `json:"files"`
	TotalFiles int   `json:"total_files"`
	Bytes      int64 `json:"bytes"`
	TotalBytes int64 `json:"total_bytes"`
}

// Fetched is the outcome of a fetch.
type Fetched struct {
	Run string `json:"run"`
	Dir string `json:"dir"`
	// Complete says that no file was kept out or failed.
	Complete bool `json:"complete"`
	// Running says that the run, or the job that was named, may still write more.
	Running bool `json:"running"`
	// Files and Bytes count what Dir now has of the outputs. Skipped are those
	// files that it had already, and Received the bytes that crossed the link.
	Files    int   `json:"files"`
	Bytes    int64 `json:"bytes"`
	Skipped  int   `json:"skipped"`
	Received int64 `json:"received"`
	// Kept counts the user's files that stand in an output's place, and Failed the other outputs that did not come.
	Kept   int `json:"kept"`
	Failed int `json:"failed"`
	// Notes has the first of each kind, and MoreNotes counts the rest.
	Notes     []FetchNote `json:"notes"`
	MoreNotes int         `json:"more_notes"`
}

// FetchNote is what there is to say about one file. Path is relative to the fetch's folder.
type FetchNote struct {
	Path   string        `json:"path"`
	Kind   FetchNoteKind `json:"kind"`
	Detail string        `json:"detail"`
}

// FetchNoteKind says what became of a file.
type FetchNoteKind string

// The kinds of note. The first two make a fetch incomplete.
const (
	FetchFailed  FetchNoteKind = "failed"
	FetchKept    FetchNoteKind = "kept"     // a file of the user's has its name
	FetchGrowing FetchNoteKind = "growing"  // it is here as far as it had been written
	FetchRenamed FetchNoteKind = "renamed"  // it is here, under a name that is safe and free
	FetchLeftOut FetchNoteKind = "left_out" // a pipe, a device, or a link that leads out of its job's outputs
)
