package world

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// sharePacked starts the laptop with the agents and deputies that earlier worlds
// have gzipped, and passes its own on. Packing them anew would slow every test.
func (w *World) sharePacked(programs string) {
	shared, own := filepath.Join(programs, "packed"), filepath.Join(w.State, "cache", "agents")
	linkPacked(shared, own)
	w.t.Cleanup(func() { linkPacked(own, shared) })
}

// linkPacked skips what it cannot link, which a laptop then packs for itself.
func linkPacked(from, to string) {
	_ = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || strings.Contains(name, "-scratch-"):
		case entry.IsDir():
			_ = os.MkdirAll(filepath.Join(to, name), 0o700)
		default:
			_ = os.Link(filepath.Join(from, name), filepath.Join(to, name))
		}
		return nil
	})
}
