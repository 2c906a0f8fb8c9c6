package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

const maxNames = 500

var listDir = tool{
	name:        jobs.ToolListDir,
	description: "List a folder. A folder's name ends in /, and a link's in @.",
	parameters: `{"type":"object","properties":{"path":{"type":"string","description":"Default: the working folder"},` +
		offsetParameter + `}}`,
	run: typed((*Set).listDir),
}

const offsetParameter = `"offset":{"type":"integer","description":"Results to skip"}`

type listArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
}

func (s *Set) listDir(_ context.Context, args listArgs) (string, error) {
	path := cmp.Or(args.Path, ".")
	at, err := s.find(path)
	if err != nil {
		return "", err
	}
	defer at.close()
	dir, err := at.root.OpenFile(at.name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return "", explain(path, err)
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return "", explain(path, err)
	}
	if standIn := s.task.StandIns()[at.real]; standIn != "" {
		entries = append(entries, sandbox.Added(at.real, standIn)...)
	}
	if len(entries) == 0 {
		return "(the folder is empty)", nil
	}
	marks := map[fs.FileMode]string{fs.ModeDir: "/", fs.ModeSymlink: "@"}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name() + marks[entry.Type()]
	}
	slices.Sort(names)
	return page(names, args.Offset, maxNames) + s.guidance(at, false), nil
}

// page shows at most limit results after offset, and says how to get the rest.
func page(results []string, offset, limit int) string {
	offset = max(offset, 0)
	if offset >= len(results) {
		return fmt.Sprintf("(there are only %d results)", len(results))
	}
	var out strings.Builder
	for i, result := range results[offset:] {
		if i == limit || out.Len() >= maxOutput {
			fmt.Fprintf(&out, "[more follow; narrow the request, or repeat it with offset %d]", offset+i)
			break
		}
		out.WriteString(result + "\n")
	}
	return out.String()
}
