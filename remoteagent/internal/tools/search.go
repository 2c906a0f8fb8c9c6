package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/packetflow/packetflow/jobs"
)

const (
	maxMatches  = 200
	maxExcerpt  = 300
	maxSearched = 16 << 20 // bytes in a file
)

var search = tool{
	name:        jobs.ToolSearch,
	description: "Search text files for lines that match a regular expression (RE2). Gives path:line:text. " + ignoredNote,
	parameters: `{"type":"object","properties":{"pattern":{"type":"string"},` +
		`"path":{"type":"string","description":"File or folder; default: the working folder"},` +
		`"glob":{"type":"string","description":"Only these files, such as *.go or src/**/*.ts"},` +
		`"ignore_case":{"type":"boolean"},"literal":{"type":"boolean","description":"Take the pattern as plain text"},` +
		offsetParameter + `},"required":["pattern"]}`,
	run: typed((*Set).search),
}

type searchArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Literal    bool   `json:"literal"`
	Offset     int    `json:"offset"`
}

func (s *Set) search(ctx context.Context, args searchArgs) (string, error) {
	if args.Pattern == "" {
		return "", missing("pattern")
	}
	m, err := newMatcher(args.Pattern, args.Literal, args.IgnoreCase)
	if err = cmp.Or(err, checkGlob(args.Glob)); err != nil {
		return "", err
	}
	where := cmp.Or(args.Path, ".")
	at, err := s.find(where)
	if err != nil {
		return "", err
	}
	defer at.close()
	info, err := at.root.Stat(at.name)
	if err != nil {
		return "", explain(where, err)
	}
	names := []string{"."}
	if info.IsDir() {
		if names, err = s.filesAt(ctx, at); err != nil {
			return "", err
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			return !chosen(args.Glob, name) && !chosen(args.Glob, s.space.show(at.real+"/"+name))
		})
	}

	found, large := s.scan(ctx, at, names, m, min(max(args.Offset, 0), 1<<20)+maxMatches+1)
	text := "No line matches. " + at.leftOut()
	if len(found) > 0 {
		text = page(found, args.Offset, maxMatches)
	}
	if large > 0 {
		text += fmt.Sprintf("\n[files over %d MiB were not searched (%d); use shell for those]", maxSearched>>20, large)
	}
	return text, ctx.Err()
}

// chosen matches a glob without a slash at any depth, as git and ripgrep do.
func chosen(glob, name string) bool {
	if !strings.Contains(glob, "/") {
		name = path.Base(name)
	}
	return glob == "" || doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "./"), name)
}

// scan searches files side by side until it has enough lines. Workers take the
// files in order and finish each, so the first lines are always the same.
func (s *Set) scan(ctx context.Context, at spot, names []string, m matcher, enough int) (lines []string, large int64) {
	var (
		next, count, skipped atomic.Int64
		workers              sync.WaitGroup
		found                = make([][]string, len(names))
	)
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			r := reader{root: at.root}
			defer r.close()
			for count.Load() < int64(enough) && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(names) {
					return
				}
				text, tooLarge := r.text(filepath.Join(at.name, names[i]))
				if tooLarge {
					skipped.Add(1)
				}
				for n, line := range m.lines(s.secrets.Bytes(text)) {
					shown := s.space.show(filepath.Join(at.real, names[i]))
					found[i] = append(found[i], fmt.Sprintf("%s:%d:%s", shown, n, line))
					if len(found[i]) == enough {
						break
					}
				}
				count.Add(int64(len(found[i])))
			}
		})
	}
	workers.Wait()
	return slices.Concat(found...), skipped.Load()
}

// reader reads many files. It keeps the last folder open, because os.Root
// pays a system call for each part of a path.
type reader struct {
	root, dir *os.Root
	dirName   string
	buffer    bytes.Buffer
}

func (r *reader) close() {
	if r.dir != nil {
		r.dir.Close()
	}
}

// text is valid until the next call. It is empty for all but a readable text file.
func (r *reader) text(name string) (text []byte, tooLarge bool) {
	if dir := filepath.Dir(name); dir != r.dirName {
		r.close()
		r.dirName = dir
		r.dir, _ = r.root.OpenRoot(dir) // nil, if it was deleted
	}
	if r.dir == nil {
		return nil, false
	}
	file, info, err := openRegular(r.dir, filepath.Base(name))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	limit := info.Size()
	tooLarge = limit > maxSearched
	if tooLarge {
		limit = sniffed
	}
	r.buffer.Reset()
	if _, err := r.buffer.ReadFrom(io.LimitReader(file, limit)); err != nil || binary(r.buffer.Bytes()) {
		return nil, false
	}
	if tooLarge {
		return nil, true
	}
	return bytes.TrimPrefix(r.buffer.Bytes(), []byte(bom)), false
}
