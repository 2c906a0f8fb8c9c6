package jobs

// AskedFile is the arguments with which a job asks for a file in Spec.AskedDir. The
// answer to a call of ToolReadFile is the file's text. A call of ToolWriteFile makes
// New its text, unless it has stopped being Old.
type AskedFile struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}
