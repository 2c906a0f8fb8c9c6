// Package weaken finds where a change makes a project's tests easier to pass:
// tests that it deletes, skips or empties, and edits of the check itself. It
// reads text and runs nothing, so it knows only the usual forms of each language.
package weaken

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// File is a changed file. A side that lacks the file has no text.
type File struct {
	Path          string
	Before, After string
	Added, Gone   bool
}

// Finding says how one file weakens the tests, as in "skips test_add".
type Finding struct{ Path, What string }

// Concerns reports whether Find has any use for the file with this path.
func (c Check) Concerns(file string) bool {
	return !foreign(file) && (c.scripts[file] || languageOf(file, false) != nil || isSettings(file))
}

// foreign files are other projects' code, or the input of a test.
func foreign(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return slices.Contains([]string{"vendor", "node_modules", "third_party", "site-packages", "fixtures", "__fixtures__"}, folder) ||
			folder == "testdata" && path.Ext(file) != ".txtar"
	})
}

// Find judges the changed files together, so that a test which has only moved
// or been renamed is no finding. It gives at most one finding for a file.
func (c Check) Find(files []File) (findings []Finding) {
	var before, after []*suite
	for _, file := range files {
		language := languageOf(file.Path, c.scripts[file.Path])
		before = append(before, language.read(file.Path, file.Before))
		after = append(after, language.read(file.Path, file.After))
	}
	heirs := match(before, after)
	for i, file := range files {
		what := heirs.losses(file, before[i], after[i])
		if what == "" {
			what = c.editedIn(file, before[i])
		}
		if what != "" {
			findings = append(findings, Finding{file.Path, what})
		}
	}
	return findings
}

// losses says what has become of a file's tests. It is empty if all of them still stand.
func (h heirs) losses(file File, before, after *suite) string {
	var deleted, skipped, emptied, thinned []string
	silenced := false
	for _, old := range before.tests {
		heir := h.of[old]
		switch {
		case heir == nil && old.whole && len(after.tests) > 0: // a script that has become a list of tests
		case heir == nil && len(old.assertions) > 0 && h.added.holdsAll(old.assertions): // merged into another
		case heir == nil:
			deleted = append(deleted, old.name)
		case heir.suite.silencers > before.silencers:
			silenced = true
		case heir.skips > old.skips:
			skipped = append(skipped, old.name)
		case heir.empty && !old.empty, len(heir.assertions) == 0 && len(old.assertions) > 0 && !h.added.holdsAll(old.assertions):
			emptied = append(emptied, old.name)
		case h.lostAssertions(old, heir):
			thinned = append(thinned, old.name)
		}
	}
	switch all := len(before.tests); {
	case all == 0:
		return ""
	case len(deleted) > 0 && file.Gone && len(deleted) == all:
		return "deleted"
	case len(deleted) == all && strings.TrimSpace(file.After) == "", before.tests[0].whole && len(deleted)+len(emptied) > 0:
		return "emptied"
	case silenced:
		return "keeps its tests from running"
	}
	var parts []string
	for i, names := range [][]string{deleted, skipped, emptied, thinned} {
		if len(names) > 0 {
			parts = append(parts, []string{"deletes ", "skips ", "empties ", "drops assertions of "}[i]+few(names))
		}
	}
	return strings.Join(parts, "; ")
}

// lostAssertions reports whether assertions have gone with nothing in their
// place. One that was reworded, or moved to another test, has not.
func (h heirs) lostAssertions(old, heir *test) bool {
	if len(heir.assertions) >= len(old.assertions) || !setOf(old.assertions).holdsAll(heir.assertions) {
		return false
	}
	kept := setOf(heir.assertions)
	return slices.ContainsFunc(old.assertions, func(line string) bool { return !kept[line] && !h.added[line] })
}

// few names the first of some tests, and counts the others.
func few(names []string) string {
	first := fmt.Sprintf("%.60s", strings.ToValidUTF8(names[0], "?"))
	if strings.ContainsAny(first, " \t\n") {
		first = `"` + strings.Join(strings.Fields(first), " ") + `"`
	}
	if len(names) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(names)-1)
}

type set map[string]bool

func setOf(items []string) set {
	s := set{}
	for _, item := range items {
		s[item] = true
	}
	return s
}

func (s set) holdsAll(items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !s[item] })
}
