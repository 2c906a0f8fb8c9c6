package tools

import (
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// progressPause is the time between two showings of a command's latest line. Most commands end sooner.
const progressPause = 2 * time.Second

// showProgress shows the user the latest line of a command that takes long, until hide is called.
func (s *Set) showProgress(out *Output) (hide func()) {
	over := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for shown := ""; ; {
			select {
			case <-over:
				return
			case <-time.After(progressPause):
			}
			if line := printed.LastLine(out.String()); line != shown {
				shown = line
				s.task.Emit(jobs.Event{Kind: jobs.EventLive, Text: jobs.Clip(line, maxTail) + "\n"})
			}
		}
	})
	return func() {
		close(over)
		showing.Wait()
	}
}
