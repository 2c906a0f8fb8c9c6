package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

var writeFile = tool{
	name:        jobs.ToolWriteFile,
	description: "Create a file and its folders, or replace a whole file. Prefer edit_file to change a part.",
	parameters:  `{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
	run:         typed((*Set).writeFile),
}

type writeArgs struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

func (s *Set) writeFile(ctx context.Context, args writeArgs) (string, error) {
	if args.Content == nil {
		return "", missing("content")
	}
	guidance, err := s.change(ctx, args.Path, edit{whole: true, apply: func(old string, _ bool) (string, error) {
		// read_file shows neither CRLF nor a BOM, so the model cannot keep them.
		text := *args.Content
		if usesCRLF(old) {
			text = toCRLF(text)
		}
		if strings.HasPrefix(old, bom) {
			text = bom + strings.TrimPrefix(text, bom)
		}
		return text, nil
	}})
	return fmt.Sprintf("Wrote %s.%s", args.Path, guidance), err
}
