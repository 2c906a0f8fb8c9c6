package present

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown renders a model's text, and ends it with a newline. It keeps the
// line breaks that the model wrote, so a table stays a table.
//
// It walks goldmark's tree itself because Glamour loads every syntax
// highlighter when the program starts, which each command would pay for.
func (s Style) Markdown(source string) string {
	m := markdown{s, []byte(Clean(source))}
	document := parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	).Parse(text.NewReader(m.source))
	return m.blocks(document, s.Width, "\n\n") + "\n"
}

type markdown struct {
	Style
	source []byte
}

func (m markdown) blocks(parent ast.Node, width int, gap string) string {
	var parts []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		parts = append(parts, m.block(node, width))
	}
	return strings.Join(parts, gap)
}

func (m markdown) block(node ast.Node, width int) string {
	switch node := node.(type) {
	case *ast.Heading:
		return m.Bold(wrap(strings.Repeat("#", node.Level)+" "+m.inline(node), width))
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(m.inline(node), width)
	case *ast.Blockquote:
		return hang(m.blocks(node, width-2, "\n\n"), m.Faint("│ "), m.Faint("│ "))
	case *ast.List:
		return m.list(node, width)
	case *ast.ThematicBreak:
		return m.Faint("────────")
	case *ast.FencedCodeBlock:
		if language := string(node.Language(m.source)); language == "diff" || language == "patch" {
			return hang(m.Diff(m.raw(node.Lines())), "  ", "  ")
		}
		return hang(m.Accent(m.raw(node.Lines())), "  ", "  ")
	case *ast.CodeBlock:
		return hang(m.raw(node.Lines()), "    ", "    ")
	case *ast.HTMLBlock:
		if node.HasClosure() {
			node.Lines().Append(node.ClosureLine)
		}
	}
	return m.raw(node.Lines())
}

func (m markdown) list(list *ast.List, width int) string {
	gap := "\n\n"
	if list.IsTight {
		gap = "\n"
	}
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", list.Start+len(items))
		}
		inset := ansi.StringWidth(marker)
		items = append(items, hang(m.blocks(item, width-inset, gap), marker, strings.Repeat(" ", inset)))
	}
	return strings.Join(items, gap)
}

func (m markdown) inline(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			// Character references stay as written: &#27; must not become one.
			if value := node.Segment.Value(m.source); node.IsRaw() {
				out.Write(value)
			} else {
				out.Write(util.UnescapePunctuations(value))
			}
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			if m.Color {
				out.WriteString(m.Accent(m.inline(node)))
			} else {
				out.WriteString("`" + m.inline(node) + "`")
			}
		case *ast.Emphasis:
			if node.Level > 1 {
				out.WriteString(m.Bold(m.inline(node)))
			} else {
				out.WriteString(m.paint("3", "23", m.inline(node)))
			}
		case *ast.Link:
			out.WriteString(m.inline(node) + m.Faint(" ("+string(node.Destination)+")"))
		case *ast.Image:
			out.WriteString(m.inline(node) + m.Faint(" ("+string(node.Destination)+")"))
		case *ast.AutoLink:
			out.Write(node.Label(m.source))
		case *ast.RawHTML:
			out.WriteString(m.raw(node.Segments))
		default:
			out.WriteString(m.inline(node))
		}
	}
	return out.String()
}

func (m markdown) raw(lines *text.Segments) string {
	var out strings.Builder
	for _, line := range lines.Sliced(0, lines.Len()) {
		out.Write(line.Value(m.source))
	}
	return strings.TrimRight(out.String(), "\n")
}
