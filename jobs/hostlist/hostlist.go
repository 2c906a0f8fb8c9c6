// Package hostlist reads the lists by which Slurm names nodes.
package hostlist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Lacks reports whether a list is known not to have a name. It is false if either is empty.
func Lacks(list, name string) bool {
	return list != "" && name != "" && !slices.Contains(Expand(list), name)
}

// Expand gives the names in a list such as "gpu[08-10,12],big".
func Expand(list string) (names []string) {
	stems := []string{""} // all that the current name may begin with, since it may have several ranges
	for list != "" {
		at := strings.IndexAny(list+",", ",[")
		text, parts := list[:at], []string{""}
		list = list[at:]
		if strings.HasPrefix(list, "[") {
			var ranges string
			ranges, list, _ = strings.Cut(list[1:], "]")
			parts = numbers(ranges)
		}
		var longer []string
		for _, stem := range stems {
			for _, part := range parts {
				longer = append(longer, stem+text+part)
			}
		}
		stems = longer
		if list == "" || list[0] == ',' {
			names = append(names, stems...)
			stems = []string{""}
			list = strings.TrimPrefix(list, ",")
		}
	}
	return names
}

// numbers lists those in ranges such as "08-10,12", each as wide as its range's first.
func numbers(ranges string) (all []string) {
	for _, span := range strings.Split(ranges, ",") {
		first, last, _ := strings.Cut(span, "-")
		from, _ := strconv.Atoi(first)
		to, _ := strconv.Atoi(last)
		for n := from; n <= max(from, to); n++ {
			all = append(all, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return all
}
