package rpc

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func stamped(build int64, version string, created time.Time) Caller {
	return Caller{Build: build, Stamp: api.Stamp{ID: fmt.Sprint(build, version, created), Version: version, Created: created}}
}

func expectOrder(t *testing.T, oldestFirst ...Caller) {
	t.Helper()
	for i, client := range oldestFirst {
		for j, controller := range oldestFirst {
			if got := client.Replaces(controller.Build, controller.Stamp); got != (i > j) {
				t.Errorf("%d %+v replaces %d %+v: %v", client.Build, client.Stamp, controller.Build, controller.Stamp, got)
			}
		}
	}
}

func TestTheBuildAndTheVersionOutweighWhenAFileWasMade(t *testing.T) {
	var callers []Caller
	for _, build := range []int64{1, 2} {
		for _, version := range []string{
			"(devel)",
			"v0.0.0-20261225164622-ffffffffffff",
			"v0.0.0-20261225164622-ffffffffffff+dirty",
			"v0.0.0-20261226090000-000000000000",
			"v1.0.0-rc.1",
			"v1.0.0-rc.1.0.20261226100000-aaaaaaaaaaaa",
			"v1.0.0",
			"v1.0.0+dirty",
			"v1.0.1-0.20261227000000-aaaaaaaaaaaa",
			"v1.0.1",
			"v1.9.0",
			"v1.10.0",
		} {
			callers = append(callers, stamped(build, version, noon.AddDate(0, 0, -len(callers))))
		}
	}
	expectOrder(t, callers...)
}

func TestTheLaterFileWinsWhereVersionsCannotTell(t *testing.T) {
	for _, pair := range [][2]string{
		{"(devel)", "(devel)"},
		{"(devel)", ""},
		{"v1.0.0+dirty", "v1.0.0+dirty"},
		{"v0.0.0-20261225164622-ffffffffffff", "v0.0.0-20261225164622-000000000000"},
	} {
		expectOrder(t, stamped(1, pair[0], noon), stamped(1, pair[1], noon.Add(time.Second)))
	}
}

func TestACopyReplacesNothing(t *testing.T) {
	original := stamped(1, "(devel)", noon)
	duplicate := original
	duplicate.Stamp.Created = noon.Add(time.Hour)
	if duplicate.Replaces(original.Build, original.Stamp) {
		t.Error("a copy replaces its original")
	}
}

func TestACallerWithoutAStampReplacesOnlyItsLike(t *testing.T) {
	expectOrder(t, Caller{Build: 1}, Caller{Build: 2}, stamped(3, "(devel)", noon))
	if controller := stamped(3, "(devel)", noon); (Caller{Build: math.MaxInt64}).Replaces(controller.Build, controller.Stamp) {
		t.Error("a file's time replaces a stamped controller")
	}
}
