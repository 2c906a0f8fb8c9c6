package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) computerFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().VarP((*computerName)(name), "computer", "c", "the registered computer to use (default: this one)")
	completeFlag(cmd, "computer", c.completeComputers)
}

// computerName refuses an empty name, so that a variable that is not set never
// turns a remote run into a local one.
type computerName string

func (n *computerName) Type() string   { return "NAME" }
func (n *computerName) String() string { return string(*n) }

func (n *computerName) Set(name string) error {
	if name == "" {
		return errors.New("name a computer, or `local` for this one")
	}
	*n = computerName(name)
	return nil
}

// takesRun sets up a command whose one argument is a run.
func (c *invocation) takesRun(cmd *cobra.Command, ref *api.RunRef) {
	cmd.Args = c.operands
	cmd.PreRun = func(_ *cobra.Command, args []string) { ref.Run = args[0] }
	cmd.ValidArgsFunction = firstOnly(c.completeRuns)
	cmd.Flags().BoolVar(&ref.All, "all", false, `take "last" from all projects, not only this one`)
}

func budgetFlag(cmd *cobra.Command, budget **int64) {
	cmd.Flags().Func("budget", "start no more work once `TOKENS` are spent, as 200000, 200k or 1.5M; 0 is no limit", func(text string) error {
		tokens, err := parseTokens(text)
		*budget = &tokens
		return err
	})
}

func maxAgentsFlag(cmd *cobra.Command, most *int) {
	const usage = "allow this run `N` jobs, in place of limits.toml_agents or script_agents"
	cmd.Flags().Func("max-agents", usage, func(text string) (err error) {
		*most, err = strconv.Atoi(text)
		if err != nil || *most < 1 {
			return errors.New("give a whole number of jobs, at least 1")
		}
		return nil
	})
}

func parseTokens(text string) (int64, error) {
	digits := strings.NewReplacer("_", "", "k", "e3", "m", "e6").Replace(strings.ToLower(strings.TrimSpace(text)))
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || n < 0 || n > 1e15 || n != math.Trunc(n) {
		return 0, errors.New("give a whole number of tokens, such as 200000, 200k or 1.5M")
	}
	return int64(n), nil
}

// page is the flags that select how much of a list to show.
type page struct {
	all   bool
	limit int
	// computer narrows a list of runs.
	computer string
}

func (p *page) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.all, "all", false, "list those of all projects, not only this one")
	cmd.Flags().IntVar(&p.limit, "limit", 50, "list at most `N`; 0 is no limit")
}

// request asks for one more than is shown, to learn whether there are more.
func (p page) request() (api.ListRuns, error) {
	switch {
	case p.limit < 0:
		return api.ListRuns{}, invalid("--limit is %d: give a count, or 0 for no limit", p.limit)
	case p.limit == 0:
		return api.ListRuns{All: p.all}, nil
	}
	return api.ListRuns{All: p.all, Limit: min(p.limit, math.MaxInt32) + 1}, nil
}

// cut keeps what the page shows of list, and gives a note if that is not all.
func cut[T any](p page, list []T) (shown []T, note string) {
	if p.limit == 0 || len(list) <= p.limit {
		return list, ""
	}
	return list[:p.limit], fmt.Sprintf("There are more than these %d; --limit 0 lists them all.", p.limit)
}

// oneOf checks the value of a flag that has a few choices.
func oneOf(cmd *cobra.Command, name, usage string, value *string, choices ...string) {
	cmd.Flags().Func(name, usage+": "+strings.Join(choices, ", "), func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		*value = text
		return nil
	})
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
