package slurm

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/packetflow/packetflow/jobs"
)

// Split reads sbatch options as a shell would read words. It refuses
// variables and commands, which would mean something else on the login host,
// and the options that give anything but one allocation.
func Split(options string) ([]string, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(options)) {
		var fields []string
		if err == nil && !literal(word) {
			err = errors.New("variables and commands are not expanded")
		}
		if err == nil {
			fields, err = expand.Fields(&expand.Config{}, word)
		}
		if err != nil {
			return nil, jobs.Errorf(jobs.CodeInvalid,
				"cannot read the Slurm options %q (%v): put an option with special characters in single quotes", options, err)
		}
		words = append(words, fields...)
	}
	if optionValue(words, "-a", "--array") != "" || slices.Contains(words, "--test-only") {
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"the Slurm options %q must give one allocation: leave out --array and --test-only", options)
	}
	return words, nil
}

func literal(word *syntax.Word) bool {
	plain := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			plain = false
		}
		return plain
	})
	return plain
}

// optionValue returns the last value that options give under a short name or one of
// the long ones, whether it is attached or follows as a word of its own.
func optionValue(options []string, short string, long ...string) (found string) {
	for i, word := range options {
		name, attached, _ := strings.Cut(word, "=")
		switch named := slices.Contains(long, name); {
		case (word == short || named && word == name) && i+1 < len(options):
			found = options[i+1]
		case named:
			found = attached
		case strings.HasPrefix(word, short):
			found = word[len(short):]
		}
	}
	return found
}

// clusters is the list of clusters that options send the allocation to, if they do.
func clusters(options []string) string { return optionValue(options, "-M", "--cluster", "--clusters") }

// withoutWait drops the option that has sbatch stay until the allocation ends.
func withoutWait(options []string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(word string) bool { return word == "--wait" || word == "-W" })
}
