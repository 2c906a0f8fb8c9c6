package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// maxDetail bounds what a permission question shows.
const maxDetail = 64 << 10

var errDenied = errors.New("permission denied")

// permit applies one permission to the action that detail describes. A refusal
// wraps errDenied, and is journalled for the user to see.
func (j *job) permit(ctx context.Context, action string, permission jobs.Permission, detail string) error {
	if permission == jobs.Allow {
		return nil
	}
	reason := "the policy does not allow it"
	if permission == jobs.Ask {
		answer, err := j.Ask(ctx, jobs.Question{Kind: jobs.AskPermission, Action: action, Detail: jobs.Clip(detail, maxDetail)})
		if answer.Error != nil {
			j.cancel(answer.Error)
		}
		if err != nil || answer.Allowed {
			return err
		}
		reason = "the request was refused"
	}
	line, _, _ := strings.Cut(strings.TrimSpace(detail), "\n")
	err := fmt.Errorf("%s %w (%s): %.200s", action, errDenied, reason, line)
	j.Emit(jobs.Event{Kind: jobs.EventDenied, Text: err.Error()})
	return err
}

func (j *job) PermitWrite(ctx context.Context, detail string) error {
	return j.permit(ctx, "write", j.spec.Permissions.Write, detail)
}

// standingPermit is a permission that is decided once for a whole job.
type standingPermit struct {
	mu      sync.Mutex
	decided bool
	refusal error
}

func (p *standingPermit) check(decide func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.decided {
		err := decide()
		if err != nil && !errors.Is(err, errDenied) {
			return err
		}
		p.decided, p.refusal = true, err
	}
	return p.refusal
}
