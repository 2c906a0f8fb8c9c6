package main

import (
	"fmt"
	"time"

	"github.com/packetflow/packetflow/testdata/rig/netfault"
)

// poorLink repeats some of the other benchmarks' work on a link such as a train or a hotel has.
func poorLink(l *lab) {
	defer l.stopDaemons() // so that no later row counts the deputy
	usual := l.link.Speed()
	defer l.link.SetSpeed(usual)
	poor := netfault.Speed{RTT: 150 * time.Millisecond / time.Duration(l.shrink), BitsPerSecond: 5e6 * int64(l.shrink)}
	upload := func(cost sample) string {
		least := time.Duration(8*cost.sent) * time.Second / time.Duration(poor.BitsPerSecond)
		return fmt.Sprintf("%s, of which %s for the %s sent", duration(cost.wall), duration(least), size(cost.sent))
	}

	l.link.SetSpeed(poor)
	link := fmt.Sprintf("On a poor link (%s, %d Mbit/s)", duration(poor.RTT), poor.BitsPerSecond/1e6)
	l.note(link+": one step, with the first deployment", upload(l.firstDeployment()))
	l.note("↳ review-shaped, the model called by the controller", l.inTrips(l.reviewShaped(l.few(), "--model", "here/model")))
	l.note("↳ review-shaped, the model on the computer", l.inTrips(l.reviewShaped(l.few(), "--model", "there/model")))
	l.note("↳ one step, with the first hand-off", upload(l.firstHandOff(far)))
	l.note("↳ review-shaped, handed off with a sent key", l.inTrips(l.reviewHandedOff(l.few())))

	// The first copies are not timed, so they need not be slow.
	l.link.SetSpeed(usual)
	medians(1, l.editAndSync, l.coldRsync)
	l.link.SetSpeed(poor)
	cost := medians(l.few(), l.editAndSync, l.coldRsync)
	l.note(fmt.Sprintf("↳ `--sync` after a one-line edit in %s files", count(l.units(syncFiles))), l.inTrips(cost[0]))
	l.note("↳ `rsync -a` after the same", cost[1].String())
}
