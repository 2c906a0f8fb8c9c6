package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TempPrefix begins the name of each job's own folder.
const TempPrefix = "packetflow-job-"

// MaxTempEntries is the most entries of a shared temp folder that can be made
// private. Each costs every job a link.
const MaxTempEntries = 5000

// SharedTemp lists the folders that programs write in whatever TMPDIR says.
func SharedTemp() []string { return resolve([]string{"/tmp", "/var/tmp"}) }

// Crowded reports whether a shared temp folder is too full to be made private.
func Crowded(dir string) bool { return len(entryNames(dir, "")) > MaxTempEntries }

// entryNames lists a shared temp folder, less the folders of jobs other than the
// one that keep belongs to. In a crowd it also leaves out what is closed to the user.
func entryNames(dir, keep string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasPrefix(name, TempPrefix) && name != filepath.Base(keep)
	})
	if len(names) <= MaxTempEntries {
		return names
	}
	return slices.DeleteFunc(names, func(name string) bool {
		path := filepath.Join(dir, name)
		return !permitted(path, mayRead) && !permitted(path, mayEnter)
	})
}

// privateTemp picks the shared temp folders that the policy leaves closed, and
// that can be made private.
func (p Policy) privateTemp() []string {
	return slices.DeleteFunc(SharedTemp(), func(dir string) bool {
		return p.allows(dir) || slices.Contains(p.Guarded, dir) || Crowded(dir)
	})
}

// standIn is the folder that takes the place of a shared one.
func (p Policy) standIn(shared string) string {
	return filepath.Join(p.Keep, "private"+strings.ReplaceAll(shared, "/", "-"))
}

// makeStandIn gives it the mode of a shared temp folder, for root's commands that
// turn into another user. Keep closes it to everyone else. Mounting reports any failure.
func (p Policy) makeStandIn(shared string) {
	if dir := p.standIn(shared); os.Mkdir(dir, 0o700) == nil {
		_ = os.Chmod(dir, os.ModeSticky|0o777)
	}
}

// StandIns maps each Private folder to the one that takes its place, which it makes.
func (p Policy) StandIns() map[string]string {
	standIns := map[string]string{}
	for _, shared := range p.Private {
		p.makeStandIn(shared)
		standIns[shared] = p.standIn(shared)
	}
	return standIns
}

// original is the name under which a stand-in shows the folder that it covers.
const original = ".shared"

// Added lists what a job's commands have made in the stand-in for a shared folder.
func Added(shared, standIn string) []fs.DirEntry {
	entries, _ := os.ReadDir(standIn) // one that cannot be read has nothing to offer
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		target, _ := os.Readlink(filepath.Join(standIn, entry.Name()))
		if entry.Name() == original || filepath.Dir(target) == original {
			return true
		}
		// A name that the shared folder has too may be where that entry is mounted.
		_, err := os.Lstat(filepath.Join(shared, entry.Name()))
		return !errors.Is(err, fs.ErrNotExist)
	})
}
