// Package prices has the list prices of the hosted services that packetflow has
// presets for. They are models.dev's, under the licence in list.txt, which
// `go run ./scripts/prices` writes.
package prices

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// list has a line for each tier of each model. It is searched as it is, so it costs nothing at start-up.
//
//go:embed list.txt
var list string

// Of is the price of a preset's model at the preset's own address. It is empty if the list lacks that.
func Of(preset, model string) (price jobs.Price) {
	if strings.ContainsAny(model, "\t\n") {
		return nil
	}
	key := "\n" + preset + "/" + model + "\t"
	for rest := list; ; {
		_, after, found := strings.Cut(rest, key)
		if !found {
			return price
		}
		var r jobs.Rates
		if _, err := fmt.Sscan(after, &r.Over, &r.Input, &r.Output, &r.CacheRead, &r.CacheWrite); err != nil {
			return nil
		}
		price, rest = append(price, r), after
	}
}

// Models names those of a preset that the list has.
func Models(preset string) (names []string) {
	for line := range strings.Lines(list) {
		if rest, found := strings.CutPrefix(line, preset+"/"); found {
			name, _, _ := strings.Cut(rest, "\t")
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
