package spec

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/packetflow/packetflow/spec/internal/shellword"
)

const (
	// quoteFunction is added after parsing, so no template can name it.
	quoteFunction = "shellword"
	// maxForms bounds the commands that one template's branches can make.
	maxForms = 1024
)

// form is one way through a template's branches: text and printing actions.
type form []parse.Node

// placements checks that each value is one literal word in every form of the command.
func (c *checker) placements(root *parse.ListNode) {
	if len(c.printed) == 0 {
		return
	}
	for _, f := range c.forms(root) {
		var (
			command strings.Builder
			offsets []int
			values  []parse.Node
		)
		for _, node := range f {
			if text, ok := node.(*parse.TextNode); ok {
				command.Write(text.Text)
			} else if text, ok := constant(node); ok {
				command.WriteString(text)
			} else {
				offsets = append(offsets, command.Len())
				values = append(values, node)
				command.WriteString(shellword.Sample)
			}
		}
		if i, err := shellword.Check(c.shell, command.String(), offsets); err != nil {
			c.fail(values[i], "%s: %w", values[i], err)
			return
		}
	}
}

func (c *checker) forms(list *parse.ListNode) []form {
	forms := []form{nil}
	if list == nil {
		return forms
	}
	for _, node := range list.Nodes {
		tails := []form{{node}}
		switch n := node.(type) {
		case *parse.ActionNode:
			if len(n.Pipe.Decl) > 0 {
				continue
			}
		case *parse.IfNode:
			tails = append(c.forms(n.List), c.forms(n.ElseList)...)
		case *parse.WithNode:
			tails = append(c.forms(n.List), c.forms(n.ElseList)...)
		}
		if len(forms)*len(tails) > maxForms {
			c.fail(node, "the branches make more than %d different commands, too many to check; use the shell's own if", maxForms)
			return nil
		}
		var longer []form
		for _, head := range forms {
			if len(tails) > 1 {
				head = slices.Clip(head)
			}
			for _, tail := range tails {
				longer = append(longer, append(head, tail...))
			}
		}
		forms = longer
	}
	return forms
}

// constant returns the text of an action such as {{"{{"}}. That is the
// author's own text, so it is part of the command and not a value.
func constant(node parse.Node) (string, bool) {
	if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Cmds) == 1 {
		if text, ok := action.Pipe.Cmds[0].Args[0].(*parse.StringNode); ok {
			return text.Text, true
		}
	}
	return "", false
}

// quotePrinted ends the pipeline of each printed value with the quoting function.
func (c *checker) quotePrinted() {
	for _, action := range c.printed {
		if _, ok := constant(action); !ok {
			action.Pipe.Cmds = append(action.Pipe.Cmds, &parse.CommandNode{
				NodeType: parse.NodeCommand,
				Pos:      action.Pos,
				Args:     []parse.Node{parse.NewIdentifier(quoteFunction).SetPos(action.Pos)},
			})
		}
	}
}
