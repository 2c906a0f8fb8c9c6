package cli

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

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
