//go:build !linux

package workspace

import "testing"

func pinDown(testing.TB, string) (release func(), ok bool) { return nil, false }
