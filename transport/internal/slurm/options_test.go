package slurm

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for options, want := range map[string][]string{
		"":                                      nil,
		" -p gpu\t--time=2:00:00\r\n":           {"-p", "gpu", "--time=2:00:00"},
		`--comment="it's é" -C 'a|b' -J a\ b`:   {"--comment=it's é", "-C", "a|b", "-J", "a b"},
		"--nodelist=n[1-3] --exclude=* -A '$x'": {"--nodelist=n[1-3]", "--exclude=*", "-A", "$x"},
	} {
		if got, err := Split(options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", options, got, err)
		}
	}
	for _, options := range []string{
		"-A $USER", `-A "$(id)"`, "-C a|b", "-p a; true", "-J 'open", "-p gpu >file", "-a 1-2", "--test-only",
	} {
		if got, err := Split(options); err == nil {
			t.Errorf("%q: got %q", options, got)
		}
	}
}

func TestClusters(t *testing.T) {
	for options, want := range map[string]string{
		"-p gpu --mem=1G": "", "--clusters=a,b": "a,b", "--clusters a -p b": "a", "--cluster=a": "a", "-Ma": "a",
		"-M a --clusters=b": "b", "--cluster-constraint=fast": "", "--clusters": "", "-M": "",
	} {
		words, err := Split(options)
		if got := clusters(words); got != want || err != nil {
			t.Errorf("%q: got %q, %v", options, got, err)
		}
	}
}
