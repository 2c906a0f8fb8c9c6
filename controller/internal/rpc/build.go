package rpc

import (
	"cmp"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/packetflow/packetflow/controller/api"
)

// Replaces reports whether the caller is newer than a controller of this build
// and stamp, which must then make way for it.
func (c Caller) Replaces(build int64, stamp api.Stamp) bool {
	switch {
	case c.Stamp.ID == "" && stamp.ID != "":
		// The first release sends no stamp, and its file's time as its build.
		return false
	case c.Build != build:
		return c.Build > build
	case c.Stamp.ID == stamp.ID:
		return false
	}
	// Versions cannot order two builds of one modified checkout, or two without
	// version control. There, whichever was made later is the one that is wanted.
	return cmp.Or(compareVersions(c.Stamp.Version, stamp.Version), c.Stamp.Created.Compare(stamp.Created)) > 0
}

// compareVersions orders versions as Go does, with an invalid one first, and
// puts a modified checkout after its commit.
func compareVersions(a, b string) int {
	return cmp.Or(
		semver.Compare(withoutHash(a), withoutHash(b)),
		cmp.Compare(semver.Build(a), semver.Build(b)),
	)
}

// withoutHash cuts a pseudo-version after the commit's time. The hash that
// follows would order the commits of one second by chance.
func withoutHash(version string) string {
	if !module.IsPseudoVersion(version) {
		return version
	}
	return version[:strings.LastIndex(version, "-")]
}
