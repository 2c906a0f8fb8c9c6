package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// declaredInputs finds out what the workflow of a command line takes, and waits for no computer.
// It gives nothing if that cannot be known.
type declaredInputs func(ctx context.Context, controller *client.Client, cmd *cobra.Command, operand string) api.Inputs

// inputsOfWorkflow is declaredInputs for a line whose operand is a NAME or a PATH.
func inputsOfWorkflow(ctx context.Context, controller *client.Client, cmd *cobra.Command, name string) api.Inputs {
	return lookUpInputs(ctx, controller, api.Lookup{Name: name, Computer: cmd.Flag("computer").Value.String()})
}

// inputsOfRun is declaredInputs for a line whose operand is a RUN. What the run was given stands as the defaults.
func inputsOfRun(ctx context.Context, controller *client.Client, cmd *cobra.Command, id string) api.Inputs {
	all, _ := cmd.Flags().GetBool("all")
	run, err := controller.Show(ctx, api.RunRef{Run: id, All: all, LastSeen: true})
	if err != nil {
		return api.Inputs{}
	}
	values := map[string]string{}
	declared := lookUpInputs(ctx, controller, api.Lookup{Name: run.Workflow, Computer: run.Computer})
	for _, name := range declared.Required {
		values[name] = ""
	}
	maps.Copy(values, declared.Defaults)
	maps.Copy(values, run.Inputs)
	return api.Inputs{Defaults: values}
}

func lookUpInputs(ctx context.Context, controller *client.Client, lookup api.Lookup) api.Inputs {
	if strings.Contains(lookup.Name, "/") || strings.HasSuffix(lookup.Name, ".toml") || strings.HasSuffix(lookup.Name, ".js") {
		found, _ := controller.Validate(ctx, api.Lookup{Name: lookup.Name})
		return api.Inputs{Required: found.Required, Defaults: found.Inputs}
	}
	for _, workflow := range knownWorkflows(ctx, controller, lookup.Computer) {
		if workflow.Name == lookup.Name && !workflow.Shadowed && workflow.Inputs != nil {
			return *workflow.Inputs
		}
	}
	return api.Inputs{}
}

// openInputs names the inputs that no word gives yet, the required ones first.
func openInputs(declared api.Inputs, words []string) []string {
	return slices.DeleteFunc(slices.Concat(declared.Required, slices.Sorted(maps.Keys(declared.Defaults))), func(name string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, name+"=") })
	})
}

// inputs reads the key=value pairs that follow a command's first operand.
func (c *invocation) inputs(cmd *cobra.Command, operands []string, find declaredInputs) (map[string]string, error) {
	values, pairs := map[string]string{}, operands[1:]
	for i, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			ctx, controller, done := c.quietClient()
			defer done()
			return nil, invalid("%q is not key=value: %s", pair, meantPair(pairs, i, find(ctx, controller, cmd, operands[0])))
		}
		if _, twice := values[key]; twice {
			return nil, invalid("the input %q is given twice", key)
		}
		values[key] = value
	}
	return values, nil
}

// meantPair says how to write the words that begin at stray, which has no key.
func meantPair(words []string, stray int, declared api.Inputs) string {
	end := stray + 1
	for end < len(words) && !strings.Contains(words[end], "=") {
		end++
	}
	text, open := strings.Join(words[stray:end], " "), openInputs(declared, words)
	lacksRequired := len(open) > 0 && slices.Contains(declared.Required, open[0])
	wasQuoted := strings.Contains(words[stray], " ")
	switch {
	case stray > 0 && !wasQuoted:
		key, start, _ := strings.Cut(words[stray-1], "=")
		return "quote a value that has spaces, as in " + pairAsTyped(key, start+" "+text)
	case lacksRequired || len(open) == 1:
		return "did you mean " + pairAsTyped(open[0], text) + "?"
	case len(open) > 0:
		return fmt.Sprintf("name one of the inputs %s, as in %s", strings.Join(open, ", "), pairAsTyped(open[0], text))
	}
	return "name the input that it is for, as in " + pairAsTyped("KEY", text)
}

// pairAsTyped is an input as a shell and the session both take it.
func pairAsTyped(key, value string) string {
	if strings.ContainsAny(value, "\"$`\\!") {
		return key + "='" + strings.ReplaceAll(value, "'", `'"'"'`) + "'"
	}
	return key + `="` + value + `"`
}

// thenInputs completes a command's first operand with first, and the later ones with the inputs that are still open.
func (c *invocation) thenInputs(first cobra.CompletionFunc, find declaredInputs) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(given) == 0 {
			return first(cmd, given, typed)
		}
		found, directive := c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
			declared := find(ctx, controller, cmd, given[0])
			for _, name := range openInputs(declared, given[1:]) {
				about := "required"
				if value, optional := declared.Defaults[name]; optional {
					about = fmt.Sprintf("%q unless given", value)
				}
				list.add(name+"=", about)
			}
		})
		return found, directive | cobra.ShellCompDirectiveNoSpace
	}
}
