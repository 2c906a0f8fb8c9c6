package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commandFirst moves the words that name the command to the front, and drops
// a leading slash. Without it cobra would take the word after a flag such as
// --detach for its value, unless the flag stood last.
func commandFirst(root *cobra.Command, args []string) []string {
	valued := map[string]bool{}
	eachCommand(root, func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(option *pflag.Flag) {
			if option.NoOptDefVal == "" {
				valued["--"+option.Name], valued["-"+option.Shorthand] = true, true
			}
		})
	})
	words, flags, at := []string{}, []string(nil), root
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		word := args[0]
		if strings.HasPrefix(word, "-") {
			flags = append(flags, word)
			if valued[word] && len(args) > 1 {
				args = args[1:]
				flags = append(flags, args[0])
			}
			continue
		}
		if at == root {
			word = strings.TrimPrefix(word, "/")
		}
		next, _, _ := at.Find([]string{word})
		if next == nil || next == at {
			break
		}
		words, at = append(words, word), next
	}
	return slices.Concat(words, flags, args)
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

// wantsJSON finds --json in a command line that may not parse.
func wantsJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// operands checks a command's arguments against its usage line, where those in
// brackets are optional and dots mean any number.
func (c *invocation) operands(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	for i, name := range names {
		switch optional := strings.HasSuffix(name, "]"); {
		case optional:
		case i >= len(args):
			return c.misuse(cmd, "missing %s", name)
		case args[i] == "":
			return c.misuse(cmd, "%s is empty", name)
		}
	}
	if len(args) > len(names) && !strings.Contains(cmd.Use, "...") {
		return c.misuse(cmd, "unexpected argument %q", args[len(names)])
	}
	return nil
}

// misuse is an error of usage, with the way to the right one.
func (c *invocation) misuse(cmd *cobra.Command, format string, args ...any) error {
	path := strings.Fields(cmd.CommandPath())[1:]
	problem := fmt.Sprintf(format, args...)
	if !cmd.HasSubCommands() {
		problem += "\nUsage: " + c.typed(strings.Fields(cmd.UseLine())[1:]...)
	}
	return invalid("%s\nSee `%s`.", problem, c.typed(append([]string{"help"}, path...)...))
}

func (c *invocation) unknownCommand(parent *cobra.Command, word string) error {
	if meant := nearestCommand(parent, strings.TrimPrefix(word, "/")); meant != nil {
		return invalid("unknown command %q: did you mean `%s`?", word, c.typed(strings.Fields(meant.CommandPath())[1:]...))
	}
	return c.misuse(parent, "unknown command %q", word)
}

func (c *invocation) badFlag(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return c.misuse(cmd, "%v", err)
	}
	// A flag is unknown to a group when the command after it was mistyped.
	if rest := cmd.Flags().Args(); cmd.HasSubCommands() && len(rest) > 0 && nearestCommand(cmd, rest[0]) != nil {
		return c.unknownCommand(cmd, rest[0])
	}
	var names []string
	cmd.Flags().VisitAll(func(option *pflag.Flag) { names = append(names, option.Name) })
	if meant := nearest(unknown.GetSpecifiedName(), names); meant != "" {
		return invalid("%v: did you mean --%s?", err, meant)
	}
	return c.misuse(cmd, "%v", err)
}
