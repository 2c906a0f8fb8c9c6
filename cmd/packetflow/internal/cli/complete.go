package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// Completion is a word that could come next, and what it means.
type Completion struct{ Word, About string }

// Complete gives the words that may follow words and begin with typed, as a
// shell would get them. It waits for no computer.
func (a App) Complete(ctx context.Context, words []string, typed string) (found []Completion) {
	var out strings.Builder
	a.Out, a.Err = console.Stream{Writer: &out}, console.Stream{Writer: io.Discard}
	root := a.Commands(ctx)
	root.SetArgs(slices.Concat([]string{cobra.ShellCompRequestCmd}, words, []string{typed}))
	_ = root.Execute() // a line that does not parse has no completions
	for line := range strings.Lines(out.String()) {
		if word, about, _ := strings.Cut(line, "\t"); !strings.HasPrefix(line, ":") {
			found = append(found, Completion{present.Line(word), present.Line(about)})
		}
	}
	return found
}

// completeFlag fails only for a flag that is not there, which the tests catch.
func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete)
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// candidates collects the completions that begin with what was typed.
type candidates struct {
	typed string
	found []cobra.Completion
}

func (l *candidates) add(value, about string) {
	// Some shells expand what they are offered, and a computer names its files.
	if isPlainWord(strings.TrimSuffix(value, "=")) && strings.HasPrefix(value, l.typed) {
		l.found = append(l.found, cobra.CompletionWithDesc(value, present.Gist(about)))
	}
}

// isPlainWord reports whether any shell takes text as it is.
func isPlainWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/", r)
	})
}

// quietClient is for a look that must not hold the user up: it never prompts, and has little time.
func (c *invocation) quietClient() (_ context.Context, _ *client.Client, done func()) {
	ctx, cancel := context.WithTimeout(c.attached, 5*time.Second)
	quiet := c.Client
	quiet.Prompt, quiet.Notice = nil, nil
	return ctx, &quiet, cancel
}

// finder adds to a list the words that could come next. It has nobody to tell of an error.
type finder func(context.Context, *client.Client, *candidates)

// complete offers what fill finds with the quiet client.
func (c *invocation) complete(typed string, fill finder) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, quiet, done := c.quietClient()
	defer done()
	list := candidates{typed: typed}
	fill(ctx, quiet, &list)
	return list.found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (c *invocation) completeComputers(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		computers, _ := controller.Computers(ctx)
		for _, computer := range computers {
			list.add(computer.Name, endpoint(computer))
		}
	})
}

// addRuns adds the newest runs that fit, and reports whether "last" is one of them.
func (l *candidates) addRuns(ctx context.Context, controller *client.Client, fits func(api.RunSummary) bool) (lastFits bool) {
	runs, _ := controller.Runs(ctx, api.ListRuns{Limit: 50, LastSeen: true})
	for _, run := range runs {
		if fits(run) {
			l.add(run.ID, describeRun(run))
		}
	}
	return len(runs) > 0 && fits(runs[0])
}

// completeRunsThat offers the runs that fit and are not on the line yet, after "last" if that is one.
func (c *invocation) completeRunsThat(fit func(api.RunSummary) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
			ids := candidates{typed: typed}
			lastFits := ids.addRuns(ctx, controller, func(run api.RunSummary) bool { return fit(run) && !slices.Contains(given, run.ID) })
			if lastFits && !slices.Contains(given, "last") {
				list.add("last", "the newest run")
			}
			list.found = append(list.found, ids.found...)
		})
	}
}

func (c *invocation) completeRuns(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return c.completeRunsThat(func(api.RunSummary) bool { return true })(cmd, nil, typed)
}

// isOpen reports whether a run can still be stopped, and so is spared by prune.
func isOpen(run api.RunSummary) bool { return run.Status == api.Running || run.Status == api.Paused }

func isOver(run api.RunSummary) bool { return !isOpen(run) }

// takesHandOff reports whether `workflows hand-off` has anything to do for a run.
func takesHandOff(run api.RunSummary) bool { return present.CanHandOff(run) || present.AwaitsKey(run) }

func (c *invocation) completeStoppable(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		list.addRuns(ctx, controller, isOpen)
		list.add("last", "the newest run")
		list.add("all", "every running one, of every project")
	})
}

func describeRun(run api.RunSummary) string {
	return strings.TrimSuffix(fmt.Sprintf("%s on %s, %s: %s", run.Workflow, run.Computer, run.Status, run.About), ": ")
}

// completeJobsThat offers the jobs that fit, from the newest run on, each with the run that it is of.
func (c *invocation) completeJobsThat(fit func(api.Job) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
			found, _ := controller.Jobs(ctx, api.ListJobs{ListRuns: api.ListRuns{Limit: 200}, Children: true})
			for _, job := range found {
				if job.ID != job.Run && fit(job) {
					_, state := present.Style{}.JobState(job)
					list.add(job.ID, fmt.Sprintf("%s, %s, in %s", present.JobName(job), state, job.Run))
				}
			}
		})
	}
}

func (c *invocation) completeJobs(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return c.completeJobsThat(func(api.Job) bool { return true })(cmd, given, typed)
}

// completeInRun completes a --job flag with what add finds in the run that is on the line. ref has that line's --all.
func (c *invocation) completeInRun(ref *api.RunRef, add func(*candidates, api.Run)) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(given) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
			run, _ := controller.Show(ctx, api.RunRef{Run: given[0], All: ref.All, LastSeen: true})
			add(list, run)
		})
	}
}

// completeWorkflows offers a computer's workflows as they were last seen,
// since a keystroke must not wait for the network.
func (c *invocation) completeWorkflows(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if strings.Contains(typed, "/") || strings.HasPrefix(typed, ".") {
		return []cobra.Completion{"toml", "js"}, cobra.ShellCompDirectiveFilterFileExt
	}
	return c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		for _, workflow := range knownWorkflows(ctx, controller, cmd.Flag("computer").Value.String()) {
			if !workflow.Shadowed {
				list.add(workflow.Name, workflow.Description)
			}
		}
	})
}

// knownWorkflows are those that can be listed without asking the computer.
func knownWorkflows(ctx context.Context, controller *client.Client, computer string) (known []api.Workflow) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	all, err := controller.Workflows(ctx, computer, func(early []api.Workflow) {
		known = early
		enough()
	})
	if err == nil {
		return all
	}
	return known
}
