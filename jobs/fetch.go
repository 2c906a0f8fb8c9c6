package jobs

import "context"

// MaxOutputRead is the most bytes that one call of ReadOutputs may ask for.
const MaxOutputRead = 512 << 10

// OutputSource gives out the files that jobs have left in $PACKETFLOW_OUT, also
// while they run. It keeps no state between calls, so each may be repeated.
type OutputSource interface {
	// ListOutputs gives the files of these jobs, some at a time, and then for
	// each job a stamp of what was listed. After a cut it fails with ErrInterrupted.
	ListOutputs(ctx context.Context, of []Input, yield func([]OutputEntry) error) (stamps []string, err error)
	// ReadOutputs gives one part for each piece, and puts their bytes one after
	// another into buffer, which must have room for all the pieces.
	ReadOutputs(ctx context.Context, read OutputRead, buffer []byte) ([]OutputPart, error)
	// MarkOutputsFetched lets a prune remove these outputs, unless they have changed since they were listed.
	MarkOutputsFetched(ctx context.Context, fetched []OutputMark) error
}

// OutputMark is one job's outputs, as a listing stamped them.
type OutputMark struct {
	Input
	Stamp string `json:"stamp"`
}

// OutputEntry is one file of a listing. Names are bytes, since they need not be UTF-8.
type OutputEntry struct {
	// Job is an index into the jobs that were asked for, and Path is relative to that one's outputs.
	Job  int    `json:"j,omitempty"`
	Path []byte `json:"p"`
	OutputState
	// Link is the target of a symbolic link.
	Link []byte `json:"l,omitempty"`
	// Problem says why this file or folder cannot be read, and LeftOut why it is nothing that could be fetched.
	Problem string `json:"e,omitempty"`
	LeftOut string `json:"x,omitempty"`
}

// OutputState is a file at one time.
type OutputState struct {
	Size int64 `json:"s,omitempty"`
	// Mode has its permissions, and Modified is in nanoseconds since 1970.
	Mode     uint32 `json:"m,omitempty"`
	Modified int64  `json:"t,omitempty"`
	// Stamp changes whenever the file system notes a change of the file.
	Stamp uint64 `json:"v,omitempty"`
	// Recent says that it changed so lately that the next change may leave Stamp as it is.
	Recent bool `json:"r,omitempty"`
}

// OutputRead asks for pieces of some jobs' files.
type OutputRead struct {
	Jobs   []Input       `json:"jobs"`
	Pieces []OutputPiece `json:"pieces"`
}

// OutputPiece is a range of one file. Job is an index into the Jobs of its OutputRead.
type OutputPiece struct {
	Job    int    `json:"j,omitempty"`
	Path   []byte `json:"p"`
	Offset int64  `json:"o,omitempty"`
	Length int    `json:"n,omitempty"`
	// Stamp is the one that the caller knows.
	Stamp uint64 `json:"v,omitempty"`
	// Have is the SHA-256 of what the caller holds of the range. If that is right, no bytes are sent.
	Have []byte `json:"h,omitempty"`
}

// OutputPart answers an OutputPiece.
type OutputPart struct {
	// Sum is the SHA-256 of the range, and Sent the number of its bytes in the buffer.
	Sum  []byte `json:"h,omitempty"`
	Sent int    `json:"n,omitempty"`
	// Changed is the file after the read, if its Stamp is no longer the piece's.
	Changed *OutputState `json:"c,omitempty"`
	// Gone says that the file is no longer there, and Problem why else it cannot be read.
	Gone    bool   `json:"g,omitempty"`
	Problem string `json:"e,omitempty"`
}
