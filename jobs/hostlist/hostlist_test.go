package hostlist

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                   "",
		"node1":              "node1",
		"a,b":                "a b",
		"gpu[08-10,12],big":  "gpu08 gpu09 gpu10 gpu12 big",
		"n[9-11]":            "n9 n10 n11",
		"r[1-2]n[01-02],x-1": "r1n01 r1n02 r2n01 r2n02 x-1",
		"c[1,3]-ib":          "c1-ib c3-ib",
	} {
		if got := strings.Join(Expand(list), " "); got != want {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}

func TestLacksNeedsEvidence(t *testing.T) {
	if !Lacks("n[2-3]", "n1") || Lacks("n[1-3]", "n1") || Lacks("", "n1") || Lacks("n[2-3]", "") {
		t.Error("only a list without the name lacks it")
	}
}
