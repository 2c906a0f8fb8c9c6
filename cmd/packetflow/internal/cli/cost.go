package cli

import (
	"errors"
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
