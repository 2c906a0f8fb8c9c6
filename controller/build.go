package controller

import (
	"cmp"
	"math"
	"strconv"

	"github.com/packetflow/packetflow/controller/internal/store"
)

// firstBuild is greater than any file's time in nanoseconds. The first release uses its file's time as its build,
// and so gives way to every later release.
const firstBuild = math.MaxInt64 - 1<<16

// Build is the value for Options.Build and for a client's Build. It grows with
// the format of the stored state, so that no executable replaces a controller
// whose state it cannot read.
func Build() int64 { return firstBuild + int64(store.NewestFormat()) }

// localAgentName keeps this executable's local agent apart from any other's.
func (o Options) localAgentName() string { return cmp.Or(o.Stamp.ID, strconv.FormatInt(o.Build, 36)) }
