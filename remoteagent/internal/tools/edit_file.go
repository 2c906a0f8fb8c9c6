package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

var editFile = tool{
	name:        jobs.ToolEditFile,
	description: "Replace text in a file. old must match exactly, with its indentation, and only once unless replace_all is set.",
	parameters: `{"type":"object","properties":{"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},` +
		`"replace_all":{"type":"boolean"}},"required":["path","old","new"]}`,
	run: typed((*Set).editFile),
}

type editArgs struct {
	Path       string  `json:"path"`
	Old        string  `json:"old"`
	New        *string `json:"new"`
	ReplaceAll bool    `json:"replace_all"`
}

func (s *Set) editFile(ctx context.Context, args editArgs) (string, error) {
	switch {
	case args.Old == "":
		return "", missing("old")
	case args.New == nil:
		return "", missing("new")
	case args.Old == *args.New:
		return "", errors.New("old and new are the same")
	}
	var count int
	guidance, err := s.change(ctx, args.Path, edit{apply: func(text string, exists bool) (string, error) {
		from, to := args.Old, *args.New
		if usesCRLF(text) || !strings.Contains(text, from) {
			from, to = toCRLF(from), toCRLF(to)
		}
		count = strings.Count(text, from)
		switch {
		case !exists:
			return "", errors.New("no such file; use write_file to create it")
		case count == 0:
			return "", absent(text, args.Old, *args.New)
		case !args.ReplaceAll && strings.Index(text, from) != strings.LastIndex(text, from):
			return "", ambiguous(text, from)
		}
		return strings.ReplaceAll(text, from, to), nil
	}})
	if count > 1 {
		return fmt.Sprintf("Edited %s in %d places.%s", args.Path, count, guidance), err
	}
	return fmt.Sprintf("Edited %s.%s", args.Path, guidance), err
}
