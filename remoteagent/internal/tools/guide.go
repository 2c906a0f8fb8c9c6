package tools

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	maxGuide = 32 << 10
	// maxImported bounds the bytes that one guide brings in by @path, and maxHops how far it goes.
	maxImported = 64 << 10
	maxHops     = 5
)

// guideNames are a folder's guides. Of each group the first that has any text counts.
var guideNames = [][]string{{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"}, {".claude/CLAUDE.md"}}

// dependencyFolders hold other projects, whose guides are not this one's.
var dependencyFolders = []string{"node_modules", "site-packages", "vendor", ".git"}

// Guide is a project's own instructions for agents.
type Guide struct{ Path, Text string }

// Guides returns the guides of each folder from the top of the project down to
// the job's working folder. Each is followed by the files that it imports.
func Guides(place task.Place) []Guide {
	g := newGuidebook(newSpace(place))
	guides, _ := g.downTo(g.space.dir)
	return guides
}

// guidebook hands out each of a project's guides once. It is safe for concurrent use.
type guidebook struct {
	space space // its one area is the top of the project

	mu sync.Mutex
	// folders has the paths of the guides of each folder that was looked at.
	folders map[string][]string
	// given has the folder that each text was last given for, since projects copy
	// and link one guide to several names.
	given map[string]string
}

func newGuidebook(s space) *guidebook {
	s.areas = []string{projectTop(s.areas[0])}
	return &guidebook{space: s, folders: map[string][]string{}, given: map[string]string{}}
}

// projectTop is the top of the repository that holds root, or else root. A home
// folder's repository of dotfiles does not count.
func projectTop(root string) string {
	home, _ := os.UserHomeDir()
	home = realPath(home)
	for dir := root; dir != "/" && dir != home; dir = filepath.Dir(dir) {
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		if err == nil {
			return dir
		}
	}
	return root
}

// downTo returns the guides that govern dir and were not given before. It names
// the earlier ones that the system prompt does not hold.
func (g *guidebook) downTo(dir string) (fresh []Guide, earlier []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	folder := g.space.areas[0]
	below, inside := within(folder, dir)
	if !inside {
		return nil, nil
	}
	for part := range strings.SplitSeq(below, "/") {
		fresh, earlier = g.visit(folder, fresh, earlier)
		folder = filepath.Join(folder, part)
		if slices.Contains(dependencyFolders, part) && !g.prompted(folder) {
			return fresh, earlier
		}
	}
	return g.visit(folder, fresh, earlier)
}

// prompted reports whether a folder's guides are in the system prompt.
func (g *guidebook) prompted(folder string) bool {
	_, above := within(folder, g.space.dir)
	return above
}

func (g *guidebook) visit(folder string, fresh []Guide, earlier []string) ([]Guide, []string) {
	paths, visited := g.folders[folder]
	if visited {
		if !g.prompted(folder) {
			earlier = append(earlier, paths...)
		}
		return fresh, earlier
	}
	for _, group := range guideNames {
		for _, name := range group {
			path := filepath.Join(folder, name)
			text := g.text(path)
			if text == "" {
				continue
			}
			if g.given[text] != folder {
				room := maxImported
				fresh = append(fresh, g.withImports(folder, path, text, 0, &room)...)
				paths = append(paths, g.space.show(path))
			}
			break
		}
	}
	g.folders[folder] = paths
	return fresh, earlier
}

// withImports returns a guide of folder, and those of its imports that were not given before.
func (g *guidebook) withImports(folder, path, text string, hops int, room *int) []Guide {
	g.given[text] = folder
	guides := []Guide{{g.space.show(path), text}}
	if hops == maxHops {
		return guides
	}
	for _, name := range imports(text) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(realPath(path)), name)
		}
		imported := g.text(name)
		switch {
		case imported == "" || g.given[imported] != "":
		case len(imported) > *room:
			guides = append(guides, Guide{g.space.show(name), "[left out for lack of room; read the file if you need it]"})
		default:
			*room -= len(imported)
			guides = append(guides, g.withImports(folder, name, imported, hops+1, room)...)
		}
	}
	return guides
}

var (
	// code is Markdown's fenced blocks and spans, in which an @ imports nothing.
	code       = lazy.Regexp("(?ms)^[ \t]*```.*?(?:^[ \t]*```|\\z)|^[ \t]*~~~.*?(?:^[ \t]*~~~|\\z)|`[^`\n]*`")
	importMark = lazy.Regexp(`(?:^|[\s(])@((?:\\ |\S)+)`)
)

// imports lists the paths that a guide names as @path.
func imports(text string) (paths []string) {
	for _, match := range importMark().FindAllStringSubmatch(code().ReplaceAllString(text, " "), -1) {
		path, _, _ := strings.Cut(match[1], "#")
		paths = append(paths, strings.ReplaceAll(strings.TrimRight(path, ".,;:!?)"), `\ `, " "))
	}
	return paths
}

// text is empty for a file that is missing, unreadable or outside the project.
func (g *guidebook) text(path string) string {
	if _, err := os.Lstat(path); err != nil { // the usual case, and much quicker to find so
		return ""
	}
	at, err := g.space.open(path, realPath(path))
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
	if err != nil || binary(data) || belongsToGit(at.name) {
		return ""
	}
	text := strings.NewReplacer(bom, "", "\r\n", "\n").Replace(strings.ToValidUTF8(string(data), "\uFFFD"))
	if info.Size() > maxGuide {
		text += "\n[the rest is left out; read the file if you need it]"
	}
	return strings.TrimSpace(text)
}

// guidance is what to add to the result of a call that reads or changes a file
// of the project: the guides of its folder, if the model has not had them yet.
// Old results are dropped from a long job, so a change names them again.
func (s *Set) guidance(at spot, changes bool) string {
	if at.zone != inProject {
		return ""
	}
	dir := at.real
	if !isFolder(dir) {
		dir = filepath.Dir(dir)
	}
	fresh, earlier := s.guides().downTo(dir)
	var b strings.Builder
	if changes && len(earlier) > 0 {
		fmt.Fprintf(&b, "\n[this file is governed by %s]", strings.Join(earlier, " and "))
	}
	for _, guide := range fresh {
		if guide.Path != s.space.show(at.real) {
			fmt.Fprintf(&b, "\n\n[For the files here, the project's %s says:]\n%s", guide.Path, guide.Text)
		}
	}
	return b.String()
}
