package codingagent

import (
	"errors"
	"net/http"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

func (p program) loggedOut() error {
	return jobs.Errorf(jobs.CodeAuth, "%s is not logged in on the computer; %s", p.name, p.login)
}

// Agents pass on many of a service's errors as text alone.
var (
	refusedWords = lazy.Regexp(`(?i)unauthorized|authentication|not logged in|(invalid|incorrect) (x-)?api.key`)
	spentWords   = lazy.Regexp(`(?i)quota|usage limit|credit balance|insufficient (credits|balance)`)
)

// failure classes an error that the agent reports. The status is HTTP's, or zero.
func (p program) failure(status int, text string) error {
	text = jobs.Clip(strings.TrimSpace(text), maxComplaint)
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired || spentWords().MatchString(text):
		return jobs.Errorf(jobs.CodeQuota, "%s has reached its usage limit (%s); resume the run when it has more", p.name, text)
	case status == http.StatusUnauthorized || refusedWords().MatchString(text):
		return jobs.Errorf(jobs.CodeAuth, "the login of %s on the computer was refused (%s); %s", p.name, text, p.login)
	}
	return jobs.Errorf(jobs.CodeFailed, "%s failed: %s", p.name, text)
}

// refusal classes an error that an agent sent in answer to a call.
func (p program) refusal(err error) error {
	if refused, ok := errors.AsType[*rpcError](err); ok {
		return p.failure(0, refused.Error())
	}
	return err
}
