// Package lazy puts off work that a package's variables would otherwise do at
// the start of every command.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// Regexp returns a function that compiles pattern when it is first called. A
// test binary compiles it at once, so that a bad pattern fails every test of its
// package, and not only one that reaches it.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if len(os.Args) > 0 && strings.HasSuffix(os.Args[0], ".test") {
		compiled()
	}
	return compiled
}
