package jobs

import (
	"iter"
	"strings"
)

// Headers are HTTP headers, one "name: value" to a line. They are text so that an Endpoint stays comparable.
type Headers string

// With has one more header. Neither its name nor its value may hold a line break.
func (h Headers) With(name, value string) Headers { return h + Headers(name+": "+value+"\n") }

// All yields each name and value.
func (h Headers) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for line := range strings.Lines(string(h)) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
			if !yield(name, value) {
				return
			}
		}
	}
}

// KeyNames lists the variables that hold the service's credentials: KeyEnv, and then those of HeadersEnv.
func (e Endpoint) KeyNames() (names []string) {
	if e.KeyEnv != "" {
		names = append(names, e.KeyEnv)
	}
	for _, variable := range e.HeadersEnv.All() {
		names = append(names, variable)
	}
	return names
}
