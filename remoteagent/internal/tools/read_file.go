package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

const (
	defaultLines = 2000
	maxLine      = 2000 // bytes shown of a line, unless it is read alone
	sniffed      = 8000 // bytes in which a NUL means binary, as in git
	bom          = "\uFEFF"
)

var readFile = tool{
	name:        jobs.ToolReadFile,
	description: "Read a text file. Each line is shown after its number and a tab, which are not part of the file.",
	parameters: `{"type":"object","properties":{"path":{"type":"string"},` +
		`"offset":{"type":"integer","description":"First line to read, counting from 1"},` +
		`"limit":{"type":"integer","description":"Most lines to read; default 2000"}},"required":["path"]}`,
	run: typed((*Set).readFile),
}

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (s *Set) readFile(ctx context.Context, args readArgs) (string, error) {
	if args.Path == "" {
		return "", missing("path")
	}
	at, err := s.find(args.Path)
	if err != nil {
		return "", err
	}
	defer at.close()
	file, info, err := openRegular(at.root, at.name)
	if err != nil {
		return "", explain(args.Path, err)
	}
	defer file.Close()

	// A file that the model may go on to change is read whole, to know it again by.
	var source io.Reader = file
	var whole []byte
	editable := at.zone == inProject && s.task.Place().Writable && info.Size() <= maxEdited
	if editable {
		whole, err = io.ReadAll(file)
		if err != nil {
			return "", explain(args.Path, err)
		}
		source = bytes.NewReader(whole)
	}
	lines := bufio.NewReaderSize(s.secrets.Reader(source), maxOutput)
	start, _ := lines.Peek(sniffed) // an error comes again with the first line
	if binary(start) {
		return "", fmt.Errorf("%s is a binary or UTF-16 file of %d bytes; only UTF-8 text can be read", args.Path, info.Size())
	}
	if bytes.HasPrefix(start, []byte(bom)) {
		_, _ = lines.Discard(len(bom)) // the bytes are buffered
	}
	if args.Limit <= 0 {
		args.Limit = defaultLines
	}
	shown, err := numbered(ctx, lines, max(args.Offset, 1), args.Limit)
	if err != nil {
		return "", explain(args.Path, err)
	}
	if editable {
		s.memory.read(at.real, string(whole), shown)
	}
	return shown.text + s.guidance(at, false), nil
}

func binary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffed)], 0) >= 0 }

// passage is the lines first to last of a file, as the model gets them.
type passage struct {
	text        string
	first, last int
	toEnd       bool
}

func numbered(ctx context.Context, lines *bufio.Reader, offset, limit int) (passage, error) {
	width, advice := maxLine, "; read it alone with limit 1"
	if limit == 1 {
		width, advice = maxOutput, "; use shell for the rest"
	}
	var out strings.Builder
	for n := 1; ; n++ {
		line, cut, err := nextLine(ctx, lines, width)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return passage{text: "(the file is empty)", toEnd: true}, nil
		case errors.Is(err, io.EOF) && n <= offset:
			return passage{}, fmt.Errorf("offset %d is past the last line, %d", offset, n-1)
		case errors.Is(err, io.EOF):
			return passage{text: out.String(), first: offset, last: n - 1, toEnd: true}, nil
		case err != nil:
			return passage{}, err
		case n < offset:
			continue
		case n-offset >= limit || out.Len() >= maxOutput:
			fmt.Fprintf(&out, "[more follows; read on with offset %d]", n)
			return passage{text: out.String(), first: offset, last: n - 1}, nil
		case cut > 0:
			line += fmt.Sprintf(" [%d more bytes in this line%s]", cut, advice)
		}
		fmt.Fprintf(&out, "%d\t%s\n", n, line)
	}
}

// nextLine returns at most width bytes of a line, and how many more it has.
func nextLine(ctx context.Context, lines *bufio.Reader, width int) (line string, cut int, err error) {
	part, more, err := lines.ReadLine()
	line = string(part[:min(len(part), width)])
	cut = len(part) - len(line)
	for more && ctx.Err() == nil {
		part, more, _ = lines.ReadLine() // an error ends this line, and comes again with the next
		cut += len(part)
	}
	if err == nil {
		err = ctx.Err()
	}
	return line, cut, err
}
