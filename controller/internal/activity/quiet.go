package activity

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

// Quiet starts no more model calls, and waits until the replies to those under
// way are stored or ctx ends. Another controller that takes the run over then
// pays for none of them again.
func (s *Set) Quiet(ctx context.Context) {
	for {
		replied := s.replied.Next()
		s.mu.Lock()
		s.quiet = true
		replying := s.replying
		s.mu.Unlock()
		if replying == 0 {
			return
		}
		select {
		case <-replied:
		case <-ctx.Done():
			return
		}
	}
}

// beginReply counts a model call from when it has its key until done. Once the
// set is quiet, it waits for ctx to end instead.
func (s *Set) beginReply(ctx context.Context, service jobs.Endpoint) (done func(), _ error) {
	if _, err := s.options.Keys.For(ctx, service.BaseURL, service.KeyNames()...); err != nil {
		return func() {}, err
	}
	count := func(n int) (quiet bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.replying += n
		s.replied.Fire()
		return s.quiet
	}
	if !count(1) {
		return func() { count(-1) }, nil
	}
	count(-1)
	<-ctx.Done()
	return func() {}, context.Cause(ctx)
}
