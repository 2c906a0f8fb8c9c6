package fetch

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// link makes a symbolic link, if that stays among its job's outputs.
func (f *fetch) link(one *file) error {
	target := string(one.Link)
	one.Size, one.Modified = 0, time.Now().UnixNano()
	if !f.staysInside(one) {
		f.tally.note(one.Job, api.FetchLeftOut, one.name, "it is a link that leads out of the outputs, or to an unsafe name")
		return nil
	}
	if has, err := f.folder.root.Readlink(one.name); err == nil && has == target && one.found != nil {
		f.arrived(one, true)
		return f.ledger.add([]record{f.recordOf(one, *one.found)})
	}
	f.folder.removePartial(one.partial)
	if err := f.folder.root.Symlink(target, f.folder.partials+"/"+one.partial); err != nil {
		return err
	}
	made, err := f.place(one)
	if err != nil {
		f.folder.removePartial(one.partial)
		return err
	}
	f.arrived(one, false)
	return f.ledger.add([]record{made})
}

// staysInside allows a link to go up through real folders of its job, and then
// only down. No chain of such links can lead out.
func (f *fetch) staysInside(one *file) bool {
	elements := strings.Split(string(one.Link), "/")
	folder := path.Dir(one.name)
	for depth := strings.Count(string(one.Path), "/"); len(elements) > 0 && elements[0] == ".."; depth-- {
		if depth == 0 {
			return false
		}
		elements = elements[1:]
	}
	for ; folder != "."; folder = path.Dir(folder) {
		info, err := f.folder.root.Lstat(folder)
		if !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.IsDir()) {
			return false
		}
	}
	down := strings.Join(elements, "/")
	return len(elements) == 0 || down == "." || isDownward(down) && safeName(down, f.folder.ignoresCase) == down
}
