package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// some names the first few of a list, for a message.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func mapNames(list []string, change func(string) string) []string {
	var changed []string
	for _, name := range list {
		changed = append(changed, change(name))
	}
	return changed
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}

// sorted sorts list in place, and drops what is there twice.
func sorted(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

func without(names, unwanted []string) []string {
	drop := setOf(unwanted)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return drop[name] })
}

func paths(entries []git.Entry) []string {
	var list []string
	for _, entry := range entries {
		list = append(list, entry.Path)
	}
	return list
}

// before lists a change's entries as they were.
func before(change []git.Entry) []git.Entry {
	var entries []git.Entry
	for _, entry := range change {
		entries = append(entries, entry.Before())
	}
	return entries
}
