package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// draftSuffix marks the file that is to replace a journal.
const draftSuffix = ".new"

// entry is an event as a line of the file. There Seq counts the lines, as the
// first release expects, and Number is the event's own Seq if that differs.
type entry struct {
	jobs.Event
	Number uint64 `json:"number,omitempty"`
}

func entryAt(line uint64, event jobs.Event) entry {
	e := entry{Event: event}
	if line != event.Seq {
		e.Seq, e.Number = line, event.Seq
	}
	return e
}

// decode reads a line, and also returns which of the file's events it claims to be.
func decode(text []byte) (_ jobs.Event, line uint64, _ error) {
	var e entry
	err := json.Unmarshal(text, &e)
	line, e.Seq = e.Seq, max(e.Seq, e.Number)
	return e.Event, line, err
}

// trim rids the file of output that is no longer kept. If that fails, as on a full
// disk, the file stays as it was until the next time. The caller holds the lock.
func (j *Journal) trim(dropped []uint64) {
	j.stale = append(j.stale, dropped...)
	slices.Sort(j.stale)
	draft, err := os.OpenFile(j.path+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	size, lines, err := j.copyKept(draft)
	if err == nil {
		err = draft.Sync() // or a crash could take the claim
	}
	if err == nil {
		err = os.Rename(draft.Name(), j.path)
	}
	if err != nil {
		_ = draft.Close()
		_ = os.Remove(draft.Name())
		return
	}
	_ = j.file.Close()
	j.file, j.size, j.lines, j.stale = draft, size, lines, nil
	j.edition++
}

func (j *Journal) copyKept(to *os.File) (size int64, lines uint64, _ error) {
	file, err := os.Open(j.path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	in, out := bufio.NewReader(io.NewSectionReader(file, 0, j.size)), bufio.NewWriter(to)
	text, err := in.ReadBytes('\n') // the claim
	for err == nil {
		_, _ = out.Write(text) // Flush reports it
		size += int64(len(text))
		text, err = j.nextKept(in, lines+1)
		if err == nil {
			lines++
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, 0, err
	}
	return size, lines, out.Flush()
}

// nextKept reads on to an event that stays, and encodes it for its new line.
func (j *Journal) nextKept(in *bufio.Reader, line uint64) ([]byte, error) {
	for {
		text, err := in.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		event, _, err := decode(text)
		if err != nil {
			return nil, err
		}
		if _, stale := slices.BinarySearch(j.stale, event.Seq); !stale {
			return encode(entryAt(line, event))
		}
	}
}
