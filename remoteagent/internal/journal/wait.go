package journal

import "context"

// Wait returns once the journal has its result, without reading any event.
func (j *Journal) Wait(ctx context.Context) error {
	for now := j.view(); now.status == ""; now = j.view() {
		select {
		case <-now.grown:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
