package controller

import (
	"cmp"
	"math"
	"strconv"

	"github.com/packetflow/packetflow/controller/internal/store"
)

// firstBuild lies in the last millisecond that nanoseconds in an int64 can
// count. The first release takes its file's time for its build, and so gives
// way to every later one.
const firstBuild = math.MaxInt64 - 1<<16

// Build is the value for Options.Build and for a client's Build. It grows with
// the format of the stored state, so that no executable replaces a controller
// whose state it cannot read.
func Build() int64 { return firstBuild + int64(store.NewestFormat()) }

// localAgentName keeps this executable's local agent apart from any other's.
func (o Options) localAgentName() string { return cmp.Or(o.Stamp.ID, strconv.FormatInt(o.Build, 36)) }
