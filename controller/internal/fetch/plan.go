package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/dustin/go-humanize"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// file is one output on its way here.
type file struct {
	jobs.OutputEntry
	// name is its path in the folder, and partial its name until it is whole.
	name, partial string
	// found is the file that had the name when the fetch began, and ours says that a fetch of this run left it so.
	found *seal
	ours  bool
	// comparing says that found has the same size, so this pass only compares hashes, and writes nothing.
	comparing bool
	// reads counts the passes that have written it.
	reads int
	// counts is its size in the progress, of which uncounted is still to come.
	counts, uncounted int64
}

// output is a file's name in the run's outputs.
func (f *fetch) output(one *file) string { return f.Jobs[one.Job].Path + "/" + string(one.Path) }

// plan names the files, settles those that need no bytes, and returns the others.
func (f *fetch) plan(ctx context.Context, listed []*file) (wanted []*file, _ error) {
	chosen := names{ignoresCase: f.folder.ignoresCase, owners: make(map[string]string, len(listed))}
	for _, r := range f.ledger.earlier {
		if r.Output == nil {
			r.Output = []byte(r.Name)
		}
		chosen.reserve(r.Name, string(r.Output))
	}
	seen := make(map[string]bool, len(listed))
	var needed int64
	for _, one := range listed {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		output := f.output(one)
		switch {
		case one.Problem != "":
			f.tally.note(one.Job, api.FetchFailed, output, one.Problem)
			continue
		case one.LeftOut != "":
			f.tally.note(one.Job, api.FetchLeftOut, output, one.LeftOut)
			continue
		case !isDownward(output) || seen[output]:
			f.tally.note(one.Job, api.FetchFailed, output, "the computer gave a name that no file can have")
			continue
		}
		seen[output] = true
		one.name = chosen.choose(output)
		one.partial = partialName(one.name)
		wants, err := f.examine(one)
		if isFull(err) {
			return nil, err
		}
		if err != nil {
			f.refuse(one, err)
		} else if wants {
			wanted = append(wanted, one)
			one.counts, one.uncounted = one.Size, one.Size
			f.tally.expect(one.Size)
			needed += f.roomFor(one)
		}
	}
	if room, known := f.folder.room(); known && needed > room {
		return nil, fmt.Errorf("the outputs need %s, and the disk of %s has %s free: make room, or name another folder with --to",
			humanize.Bytes(uint64(needed)), f.Dir, humanize.Bytes(uint64(room)))
	}
	return wanted, nil
}

// roomFor is the least that a file will add to the disk.
func (f *fetch) roomFor(one *file) int64 {
	has := f.folder.leftover[one.partial]
	if one.found != nil {
		has += one.found.Size
	}
	return max(one.Size-has, 0)
}

// examine looks at what has a file's name here, and reports whether the computer must be asked for it.
func (f *fetch) examine(one *file) (wanted bool, _ error) {
	var info fs.FileInfo
	if !f.folder.wasEmpty {
		var err error
		info, err = f.folder.root.Lstat(one.name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	earlier, known := f.ledger.earlier[one.name]
	if info != nil {
		one.found = new(sealOf(info))
		one.ours = known && earlier.Run == f.Run && earlier.seal == *one.found
	}
	switch {
	case info != nil && info.IsDir():
		return false, errors.New("a folder has that name here")
	case one.Link != nil:
		return false, f.link(one)
	case info == nil:
	case one.ours && earlier.Job == f.Jobs[one.Job].Job && earlier.Stamp == one.Stamp && earlier.Stamp != 0:
		f.arrived(one, true)
		return false, nil
	case info.Mode().IsRegular() && info.Size() == one.Size:
		one.comparing = true
	case !one.ours && !f.Force:
		return false, errTaken
	}
	return true, nil
}

// place gives a whole file its name, unless the user has put or edited one there.
func (f *fetch) place(one *file) (record, error) {
	sealed, err := f.folder.seal(one.partial, one.Modified)
	if err != nil {
		return record{}, err
	}
	mayReplace := func(there seal) bool { return f.Force || one.ours && there == *one.found }
	return f.recordOf(one, sealed), f.folder.place(one.partial, one.name, mayReplace)
}

func (f *fetch) recordOf(one *file, local seal) record {
	r := record{Name: one.name, Run: f.Run, Job: f.Jobs[one.Job].Job, Stamp: one.Stamp, seal: local}
	if output := f.output(one); output != one.name {
		r.Output = []byte(output)
	}
	if f.isRestless(one) {
		r.Stamp = 0
	}
	return r
}

// isRestless reports whether a file may change with no sign of it in its stamp: its job still runs, and wrote it
// so lately that another write could get the same time.
func (f *fetch) isRestless(one *file) bool { return one.Recent && !f.Jobs[one.Job].Ended }

func (f *fetch) arrived(one *file, skipped bool) {
	f.tally.arrived(one.Size, skipped)
	if output := f.output(one); output != one.name {
		f.tally.note(one.Job, api.FetchRenamed, one.name, "its own name, "+escapeInvalid(output)+", is unsafe or taken here")
	}
}

// refuse notes why a file does not come.
func (f *fetch) refuse(one *file, err error) {
	earlier, known := f.ledger.earlier[one.name]
	switch {
	case !errors.Is(err, errTaken):
		f.tally.note(one.Job, api.FetchFailed, one.name, reason(err))
	case known && earlier.Run != f.Run:
		f.tally.note(one.Job, api.FetchKept, one.name, "it was fetched from "+earlier.Run)
	case known:
		f.tally.note(one.Job, api.FetchKept, one.name, "it was edited after it was fetched")
	default:
		f.tally.note(one.Job, api.FetchKept, one.name, "a different file has that name here")
	}
}
