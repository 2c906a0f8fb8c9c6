package outputs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// pageSize is about how much of a listing is sent at a time, and entrySize what an entry takes beside its names.
	pageSize  = 64 << 10
	entrySize = 100
	// recentTime is how long a file may go on changing under one stamp. Writes to a
	// mapped file are noted only once each time that the kernel has written it back.
	recentTime = time.Minute
)

var _ jobs.OutputSource = Store{}

// ListOutputs implements jobs.OutputSource.
func (s Store) ListOutputs(ctx context.Context, of []jobs.Input, yield func([]jobs.OutputEntry) error) (stamps []string, _ error) {
	var page []jobs.OutputEntry
	size := 0
	for i, job := range of {
		folder, err := s.Of(job.Run, job.Job)
		if err != nil {
			return nil, err
		}
		stamp, err := folder.Walk(func(e Entry) error {
			if e.Info.IsDir() && e.Skip == "" {
				return ctx.Err()
			}
			page = append(page, listed(i, e))
			size += entrySize + len(e.Path) + len(e.Link)
			if size < pageSize {
				return nil
			}
			full := page
			page, size = nil, 0
			return yield(full)
		})
		if err != nil {
			return nil, err
		}
		stamps = append(stamps, string(stamp))
	}
	return stamps, yield(page)
}

func listed(job int, e Entry) jobs.OutputEntry {
	entry := jobs.OutputEntry{Job: job, Path: []byte(e.Path)}
	switch {
	case e.Info.IsDir():
		entry.Problem = e.Skip
	case e.Skip != "":
		entry.LeftOut = e.Skip
	case e.Link != "":
		entry.Link = []byte(e.Link)
	default:
		entry.OutputState = stateOf(e.Info)
	}
	return entry
}

// stateOf leaves the time of the last status change out of the stamp, since each hard link of a $PACKETFLOW_IN moves that.
func stateOf(info fs.FileInfo) jobs.OutputState {
	modified := info.ModTime()
	var stamp uint64
	for _, part := range [...]uint64{info.Sys().(*syscall.Stat_t).Ino, uint64(info.Size()), uint64(modified.UnixNano())} {
		stamp = (stamp ^ stamp>>32 ^ part) * 0x9e3779b97f4a7c15 // an odd number with no pattern, to mix the bits
	}
	return jobs.OutputState{
		Size: info.Size(), Mode: uint32(info.Mode().Perm()), Modified: modified.UnixNano(), Stamp: stamp,
		Recent: time.Since(modified) < recentTime,
	}
}

// ReadOutputs implements jobs.OutputSource.
func (s Store) ReadOutputs(_ context.Context, read jobs.OutputRead, buffer []byte) ([]jobs.OutputPart, error) {
	parts := make([]jobs.OutputPart, len(read.Pieces))
	var files opener
	defer files.close()
	for i, piece := range read.Pieces {
		inRange := piece.Job >= 0 && piece.Job < len(read.Jobs) && piece.Length >= 0 && piece.Length <= len(buffer)
		if !inRange || !filepath.IsLocal(string(piece.Path)) {
			return nil, jobs.Errorf(jobs.CodeInvalid, "no output has the piece of %q that was asked for", piece.Path)
		}
		folder, err := s.Of(read.Jobs[piece.Job].Run, read.Jobs[piece.Job].Job)
		if err != nil {
			return nil, err
		}
		file, err := files.open(folder, string(piece.Path))
		if err == nil {
			parts[i], err = readPiece(file, piece, buffer[:piece.Length])
			_ = file.Close()
		}
		if errors.Is(err, fs.ErrNotExist) {
			parts[i].Gone = true
		} else if err != nil {
			parts[i].Problem = "it cannot be read on the computer: " + withoutPath(err)
		}
		buffer = buffer[parts[i].Sent:]
	}
	return parts, nil
}

func withoutPath(err error) string {
	if cause := errors.Unwrap(err); cause != nil {
		return cause.Error()
	}
	return err.Error()
}

// opener opens outputs through their job's root, since a running job may have put a link in place
// of a folder that was listed. It keeps the last folder open, as the next file mostly lies there too.
type opener struct {
	path string
	dir  *os.Root
}

func (o *opener) open(f Folder, name string) (*os.File, error) {
	if path := filepath.Join(f.Dir, filepath.Dir(name)); path != o.path {
		top, err := f.open()
		if err != nil {
			return nil, err
		}
		defer top.Close()
		dir, err := top.OpenRoot(filepath.Dir(name))
		if err != nil {
			return nil, err
		}
		o.close()
		o.path, o.dir = path, dir
	}
	return o.dir.OpenFile(filepath.Base(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (o *opener) close() {
	if o.dir != nil {
		_ = o.dir.Close()
	}
}

var errNotRegular = errors.New("it is no longer a file")

func readPiece(file *os.File, piece jobs.OutputPiece, into []byte) (part jobs.OutputPart, _ error) {
	n, err := file.ReadAt(into, piece.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return part, err
	}
	info, err := file.Stat()
	if err != nil {
		return part, err
	}
	if !info.Mode().IsRegular() {
		return part, errNotRegular
	}
	if now := stateOf(info); now.Stamp != piece.Stamp {
		part.Changed = &now
	}
	sum := sha256.Sum256(into[:n])
	part.Sum = sum[:]
	if !bytes.Equal(part.Sum, piece.Have) {
		part.Sent = n
	}
	return part, nil
}

// MarkOutputsFetched implements jobs.OutputSource.
func (s Store) MarkOutputsFetched(_ context.Context, fetched []jobs.OutputMark) error {
	for _, mark := range fetched {
		folder, err := s.Of(mark.Run, mark.Job)
		if err == nil {
			err = folder.markFetched(Stamp(mark.Stamp))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
