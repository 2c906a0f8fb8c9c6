package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// partialsPrefix begins the name of the folder in which a run's files lie until they are whole.
const partialsPrefix = ".packetflow-partial"

// ignoreAll is a .gitignore that hides its folder, and itself, from git.
const ignoreAll = "# packetflow fetches outputs into this folder.\n*\n"

// folder is the target of a fetch. All access goes through root, so no name or link leads out of it.
type folder struct {
	root *os.Root
	// partials is the name of the folder of unfinished files, and leftover has the sizes of those that it held at first.
	partials string
	leftover map[string]int64
	// wasEmpty says that it held nothing else at first.
	wasEmpty    bool
	ignoresCase bool
}

func openFolder(req Request) (*folder, error) {
	if req.Prepare != nil {
		if err := req.Prepare(); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(req.Dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(req.Dir)
	return &folder{root: root, partials: partialsPrefix + "-" + req.Run, leftover: map[string]int64{}}, err
}

// HideFromGit makes a folder that git ignores, unless the user has a .gitignore of their own in it.
func HideFromGit(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := path.Join(dir, ".gitignore")
	if info, err := os.Lstat(name); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(name, []byte(ignoreAll), 0o666)
}

// begin makes the folder of unfinished files, and looks at what is there.
func (d *folder) begin() error {
	if err := d.root.MkdirAll(d.partials, 0o700); err != nil {
		return err
	}
	if err := d.root.WriteFile(d.partials+"/.gitignore", []byte(ignoreAll), 0o600); err != nil {
		return err
	}
	_, err := d.root.Lstat(d.partials + "/.GITIGNORE")
	d.ignoresCase = err == nil
	top, err := fs.ReadDir(d.root.FS(), ".")
	if err != nil {
		return err
	}
	d.wasEmpty = len(top) == 1
	entries, err := fs.ReadDir(d.root.FS(), d.partials)
	for _, entry := range entries {
		name := d.partials + "/" + entry.Name()
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() {
			_ = d.root.Remove(name)
		} else if entry.Name() != ".gitignore" {
			d.leftover[name] = info.Size()
		}
	}
	return err
}

// end removes the folder of unfinished files, if none is in it or none is of any more use.
func (d *folder) end(whole bool) {
	if entries, _ := fs.ReadDir(d.root.FS(), d.partials); whole || len(entries) <= 1 {
		_ = d.root.RemoveAll(d.partials)
	}
}

// partial is where the file of that name lies until it is whole.
func (d *folder) partial(name string) string {
	return fmt.Sprintf("%s/%.16x", d.partials, sha256.Sum256([]byte(name)))
}

// room is the free space of the folder's disk, if the file system tells.
func (d *folder) room() (bytes int64, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(d.root.Name(), &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(min(float64(disk.Bfree)*float64(disk.Bsize), maxBytes)), true
}

// copyInto begins a partial file with the bytes of an older version.
func (d *folder) copyInto(partial *os.File, name string, size int64) (int64, error) {
	old, err := d.root.Open(name)
	if err != nil {
		return 0, nil // the whole file is fetched instead
	}
	defer old.Close()
	return io.Copy(partial, io.LimitReader(old, size))
}

// errTaken means that a file of the user's has the name.
var errTaken = errors.New("the name is taken")

// place gives a whole file its name. What has that name now is replaced only if mayReplace says so.
func (d *folder) place(name string, mayReplace func(fs.FileInfo) bool) error {
	switch info, err := d.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !mayReplace(info):
		return errTaken
	}
	err := d.root.Rename(d.partial(name), name)
	if errors.Is(err, fs.ErrNotExist) {
		err = d.root.MkdirAll(path.Dir(name), 0o777)
		if err == nil {
			err = d.root.Rename(d.partial(name), name)
		}
	}
	return err
}

// reason is what is wrong, without the names of our own files.
func reason(err error) string {
	text := err.Error()
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		return "it cannot be written here: " + text[strings.LastIndex(text, ": ")+2:]
	}
	return text
}
