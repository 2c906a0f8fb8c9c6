package tools

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const maxGuide = 32 << 10

// Guide is a project's own instructions for agents.
type Guide struct{ Path, Text string }

// Guides returns the AGENTS.md, or else the CLAUDE.md, of each folder from the
// top of the job's first root down to its working folder.
func Guides(place task.Place) []Guide {
	s := newSpace(place)
	var guides []Guide
	for dir := s.dir; ; dir = filepath.Dir(dir) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			path := filepath.Join(dir, name)
			if text := s.guide(path); text != "" {
				guides = slices.Insert(guides, 0, Guide{s.show(path), text})
				break
			}
		}
		if len(s.areas) == 0 || len(dir) <= len(s.areas[0]) {
			return guides
		}
	}
}

// guide is empty for a file that is missing, unreadable or outside the space.
func (s space) guide(path string) string {
	if _, err := os.Lstat(path); err != nil { // the usual case, and much quicker to find so
		return ""
	}
	at, err := s.find(path)
	if err != nil {
		return ""
	}
	defer at.close()
	file, info, err := openRegular(at.root, at.name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxGuide))
	if err != nil || binary(data) {
		return ""
	}
	text := strings.NewReplacer(bom, "", "\r\n", "\n").Replace(strings.ToValidUTF8(string(data), "\uFFFD"))
	if info.Size() > maxGuide {
		text += "\n[the rest is left out; read the file if you need it]"
	}
	return strings.TrimSpace(text)
}
