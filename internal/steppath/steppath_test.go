package steppath

import "testing"

func TestAPathIsRead(t *testing.T) {
	type reading struct {
		slot             string
		item             int
		isItem, baseline bool
	}
	for path, want := range map[string]reading{
		"main/train#1":            {slot: "main/train#"},
		"main/train#12/verify[3]": {slot: "main/train#/verify[3]", item: 3, isItem: true},
		"main/train#0/baseline":   {slot: "main/train#/baseline", baseline: true},
		"main/bug #0 [7]#10[0]":   {slot: "main/bug #0 [7]#[0]", isItem: true},
	} {
		got := reading{slot: Slot(path), baseline: IsBaseline(path)}
		got.item, got.isItem = Item(path)
		if got != want {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	}
}
