package cli

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
)

// nearestCommand looks among parent's commands and then one level down, since
// `packetflow run` is an easy slip. Another group's command of just that name
// goes before a near miss. It is nil when none is near.
func nearestCommand(parent *cobra.Command, word string) *cobra.Command {
	var names []string
	named := map[string]*cobra.Command{}
	add := func(group *cobra.Command) {
		for _, cmd := range group.Commands() {
			for _, name := range append([]string{cmd.Name()}, cmd.SuggestFor...) {
				if named[name] == nil && !cmd.Hidden {
					names, named[name] = append(names, name), cmd
				}
			}
		}
	}
	addTwoLevels := func(group *cobra.Command) {
		add(group)
		// Backwards, because workflows sorts last and is the likeliest.
		for _, child := range slices.Backward(group.Commands()) {
			add(child)
		}
	}
	addTwoLevels(parent)
	near := named[nearest(word, names)]
	addTwoLevels(parent.Root())
	if exact := named[word]; exact != nil && exact.Name() == word {
		return exact
	}
	return near
}

// nearest is the first of the names that word most nearly is or begins, if any.
func nearest(word string, names []string) (best string) {
	word = strings.ToLower(word)
	least := min(len(word)/2, 2) + 1
	for _, name := range names {
		distance := levenshtein.ComputeDistance(word, name)
		if len(word) > 1 && strings.HasPrefix(name, word) || sortedLetters(word) == sortedLetters(name) {
			distance = min(distance, 1)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	return best
}

// sortedLetters makes words with swapped letters equal.
func sortedLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }
