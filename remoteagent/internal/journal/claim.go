package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// ErrGone is Load's error for an id that is claimed and has no journal.
var ErrGone = errors.New("the journal is gone")

// claimTime is how long a claimant may take from creating the file to filling it.
const claimTime = 2 * time.Second

// Claim says who runs a job, and what to clean up if they die.
type Claim struct {
	Host  string `json:"host"`
	Build string `json:"build"`
	PID   int    `json:"pid"`
	// Birth tells the daemon from any other process that gets its PID.
	Birth string `json:"birth"`
	// Run is the run that the job belongs to, which says where its outputs are.
	Run string `json:"run,omitempty"`
	// Temp is the job's temp folder, and Mark is on all of its processes.
	Temp string `json:"temp,omitempty"`
	Mark string `json:"mark,omitempty"`
}

// Claim takes an id durably, or fails with fs.ErrExist.
func (s Store) Claim(id string, claim Claim) (*Journal, error) {
	file, err := createSynced(s.path(id), claim)
	if err != nil {
		return nil, diskError(err)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Journal{Claim: claim, id: id, path: s.path(id), file: file, size: size}, nil
}

// Detached is a journal that has no file and takes no event, for work that is no job.
func Detached(claim Claim) *Journal { return &Journal{Claim: claim, status: jobs.Completed} }

// Load reads a journal as it stands, up to its last whole event. It fails with
// fs.ErrNotExist if the id is not claimed.
func (s Store) Load(id string) (*Journal, error) {
	file, err := os.Open(s.path(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	awaitClaim(file)

	j := &Journal{id: id, path: s.path(id)}
	lines := bufio.NewReader(file)
	line, err := lines.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil || json.Unmarshal(line, &j.Claim) != nil {
		return nil, ErrGone
	}
	j.size = int64(len(line))
	for j.status == "" {
		if line, err = lines.ReadBytes('\n'); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		event, place, malformed := decode(line)
		if err != nil || malformed != nil || place != j.lines+1 {
			break
		}
		j.advance(event, len(line))
	}
	return j, nil
}

// awaitClaim gives another daemon time to fill a file that it has just made.
func awaitClaim(file *os.File) {
	for limit := time.Now().Add(claimTime); time.Now().Before(limit); time.Sleep(5 * time.Millisecond) {
		info, err := file.Stat()
		if err != nil || info.Size() > 0 || info.Mode().Perm() == releasedMode || time.Since(info.ModTime()) > claimTime {
			return
		}
	}
}

// Abandon ends a loaded journal whose daemon is dead, in place of any torn
// line. Two daemons may do so at once, because they write the same bytes.
func (j *Journal) Abandon(reason string, outputs *jobs.Outputs) {
	lost := jobs.Failure(jobs.Errorf(jobs.CodeLost, "%s", reason))
	lost.Outputs = outputs
	j.file, _ = os.OpenFile(j.path, os.O_WRONLY, 0)
	j.finish(jobs.Event{Time: j.latest, Kind: jobs.EventResult, Result: &lost})
}

func encode(event entry) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(event)
	return line.Bytes(), err
}

func diskError(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return err
	}
	return fmt.Errorf("cannot write the job's journal on the computer: %w; make room there, and resume the run", err)
}
