package task

// Outputs are the folders through which jobs pass files on. Each is empty if the job has none.
type Outputs struct {
	// Out is the job's own, which it may write. It exists once Task.TempDir has been called.
	Out string
	// In has the outputs of earlier jobs, and Last those of an earlier attempt. Both are read-only.
	In, Last string
}
