package weaken

import (
	"slices"

	"github.com/packetflow/packetflow/internal/lazy"
)

// maxComparisons bounds the search for tests that were both renamed and edited.
const maxComparisons = 200_000

// heirs says what has become of the tests that were there before a change.
type heirs struct {
	// of gives the test that stands for an old one, if any does.
	of map[*test]*test
	// added are the assertions of the tests that are new, or that have gained some.
	added set
}

// match pairs old tests with new ones, by the surest signs first.
func match(before, after []*suite) heirs {
	h := heirs{of: map[*test]*test{}, added: set{}}
	old, unpaired := allTests(before), allTests(after)
	for _, key := range []func(*test) string{
		func(t *test) string { return t.suite.path + "\x00" + t.name + "\x00" + t.body },
		func(t *test) string { return t.suite.path + "\x00" + t.name },
		func(t *test) string { return t.name + "\x00" + t.body },
		func(t *test) string { return t.name },
		func(t *test) string { return t.body },
	} {
		old, unpaired = h.pair(old, unpaired, key)
	}
	for _, t := range unpaired {
		for _, line := range t.assertions {
			h.added[line] = true
		}
	}
	for t, heir := range h.of {
		had := setOf(t.assertions)
		for _, line := range heir.assertions {
			h.added[line] = h.added[line] || !had[line]
		}
	}
	if len(old)*len(unpaired) <= maxComparisons {
		h.pairAlike(old, unpaired)
	}
	return h
}

func allTests(suites []*suite) (tests []*test) {
	for _, s := range suites {
		tests = append(tests, s.tests...)
	}
	return tests
}

// pair matches tests that have the same key, in order, and returns the others.
func (h heirs) pair(old, fresh []*test, key func(*test) string) (oldLeft, freshLeft []*test) {
	waiting, taken := map[string][]*test{}, map[*test]bool{}
	for _, t := range fresh {
		waiting[key(t)] = append(waiting[key(t)], t)
	}
	for _, t := range old {
		same := waiting[key(t)]
		if len(same) == 0 {
			oldLeft = append(oldLeft, t)
			continue
		}
		h.of[t] = same[0]
		taken[same[0]] = true
		waiting[key(t)] = same[1:]
	}
	return oldLeft, slices.DeleteFunc(fresh, func(t *test) bool { return taken[t] })
}

// pairAlike matches a test with a new one that has all of its values and most
// of its words. Several may have been merged into one.
func (h heirs) pairAlike(old, fresh []*test) {
	if len(old) == 0 {
		return
	}
	words := make([]set, len(fresh))
	for i, t := range fresh {
		words[i] = setOf(word().FindAllString(t.body, -1))
	}
	for _, t := range old {
		own := word().FindAllString(t.body, -1)
		i := slices.IndexFunc(words, func(other set) bool { return alike(own, other) })
		if i >= 0 {
			h.of[t] = fresh[i]
		}
	}
}

var word = lazy.Regexp(`"[^"\n]*"|'[^'\n]*'|\w+`)

func alike(words []string, other set) bool {
	shared := 0
	for _, w := range words {
		isValue := w[0] == '"' || w[0] == '\'' || w[0] >= '0' && w[0] <= '9'
		if other[w] {
			shared++
		} else if isValue {
			return false
		}
	}
	return shared > 0 && shared*3 >= len(words)*2
}
