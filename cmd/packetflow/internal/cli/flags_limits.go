package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

func maxCostFlag(cmd *cobra.Command, most **float64) {
	const usage = "pause the run once it has spent `USD` in all, as 20 or 0.50; 0 is no limit"
	cmd.Flags().Func("max-cost", usage, func(text string) error {
		dollars, err := parseDollars(text)
		*most = &dollars
		return err
	})
	completeFlag(cmd, "max-cost", cobra.NoFileCompletions)
}

var plainNumber = lazy.Regexp(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func parseDollars(text string) (float64, error) {
	text = strings.TrimSpace(text)
	dollars, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "" || strings.Contains(text, "$"):
		return 0, errors.New("give dollars with no $ sign, which a shell takes for a variable: 5 or 0.50")
	case strings.Contains(text, ","):
		return 0, errors.New("give dollars with a decimal point and no comma, such as 5.00 or 1200")
	case !plainNumber().MatchString(text) || err != nil || dollars > jobs.MaxMoney.USD():
		return 0, errors.New("give dollars from 0 to a billion, such as 5 or 0.50; 0 is no limit")
	}
	return dollars, nil
}

func budgetFlag(cmd *cobra.Command, budget **int64) {
	const usage = "start no more work once `TOKENS` are spent, as 200000, 200k or 1.5M; 0 is no limit"
	cmd.Flags().Func("budget", usage, func(text string) error {
		tokens, err := parseTokens(text)
		*budget = &tokens
		return err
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
