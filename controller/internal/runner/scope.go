package runner

import "fmt"

// scope is the script's top level, or one branch of a fan-out. Each numbers
// its own calls, so one branch's pace never changes another's paths.
type scope struct {
	prefix string // "" or, say, "parallel#1[3]/"
	phase  string
	line   int // of the fan-out, for a call with none of the script on its stack
	counts map[string]int
	// nulls counts its agent() calls that failed, and gave null for that.
	nulls int
}

// next returns the path of this scope's next call of the named function.
func (s *scope) next(name string) string {
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	s.counts[name]++
	return fmt.Sprintf("%s%s#%d", s.prefix, name, s.counts[name])
}

// scopes is a goja.AsyncContextTracker: code after an await goes on in the
// scope in which it began to wait.
type scopes struct{ root, current *scope }

func (s *scopes) Grab() any           { return s.current }
func (s *scopes) Resumed(grabbed any) { s.current = grabbed.(*scope) }
func (s *scopes) Exited()             { s.current = s.root }
