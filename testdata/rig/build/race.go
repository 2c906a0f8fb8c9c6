package build

import (
	"runtime/debug"
	"slices"
)

// Raced reports whether this process has the race detector.
func Raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
