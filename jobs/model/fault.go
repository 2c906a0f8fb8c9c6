package model

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/packetflow/packetflow/jobs"
)

// fault is a kind of failure, and decides what is done about it. The table in
// meanings.go says which a service's error is, and patience how long one is retried.
type fault int

const (
	faultFinal     fault = iota // fail: a jobs.Error, which is worded already
	faultRequest                // fail: the service will never take this request
	faultPolicy                 // fail: the service declines what is asked
	faultAuth                   // pause: the key is refused
	faultQuota                  // pause: quota or credit is spent
	faultOverflow               // make room: the conversation is too long
	faultRateLimit              // retry, then pause: too much, too fast
	faultServer                 // retry, then fail: the service failed, or its stream broke
	faultStall                  // retry, then fail: nothing came for the idle timeout
	faultNetwork                // retry, then fail: no connection could be had
	faultKinds
)

func classify(err error) fault {
	var (
		final   *jobs.Error
		network *networkError
		sent    *ServiceError
	)
	switch {
	case errors.As(err, &final):
		return faultFinal
	case errors.Is(err, errIdle):
		return faultStall
	case errors.As(err, &network):
		return faultNetwork
	case !errors.As(err, &sent):
		return faultServer
	}
	return meaningOf(sent).fault
}

// mentions reports whether the service's error has one of the phrases.
func mentions(err error, phrases ...string) bool {
	var e *ServiceError
	if !errors.As(err, &e) {
		return false
	}
	return holdsAny(strings.ToLower(e.Body), phrases)
}

// quote makes another's text fit for one line of a terminal.
func (s service) quote(text string) string {
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(jobs.Clip(s.redact(text), 600), blank), " ")
}

// describe says what went wrong and where.
func (s service) describe(f fault, err error) string {
	var (
		network *networkError
		sent    *ServiceError
	)
	switch {
	case f == faultStall:
		return fmt.Sprintf("%s sent nothing for %s", s.where(), s.idleTimeout())
	case errors.As(err, &network):
		return fmt.Sprintf("cannot reach %s (%s)", s.where(), s.quote(network.Error()))
	case !errors.As(err, &sent):
		return fmt.Sprintf("the reply from %s broke off (%s)", s.where(), s.quote(err.Error()))
	}
	what := map[fault]string{
		faultRequest:   "refused the request",
		faultPolicy:    "declined the request under its usage policy",
		faultAuth:      "refused the key",
		faultQuota:     "says that the quota or credit is spent",
		faultOverflow:  "finds the conversation too long",
		faultRateLimit: "is limiting requests",
	}[f]
	if f == faultAuth && s.key == "" && len(s.headerKeys) == 0 {
		what = "wants a key"
	}
	return fmt.Sprintf("%s %s (%s)", s.where(), cmp.Or(what, "failed"), s.quote(sent.Error()))
}

// explain words a fault that will not be retried, with the next step.
func (s service) explain(f fault, err error) error {
	code, advice := jobs.CodeFailed, "try again later"
	var snag jobs.Snag
	switch f {
	case faultFinal:
		var final *jobs.Error
		errors.As(err, &final)
		return jobs.Errorf(final.Code, "%s", s.quote(final.Message)).With(jobs.Refused)
	case faultRequest:
		snag = jobs.Refused
		advice = "check the model's name, and the provider's api and base_url in config.toml"
	case faultPolicy:
		snag, advice = jobs.Refused, "reword the prompt or use another model"
	case faultAuth:
		code, advice = jobs.CodeAuth, s.keyAdvice()
	case faultQuota:
		code, advice = jobs.CodeQuota, "add credit or wait for it to renew, then resume the run"
	case faultRateLimit:
		code, advice = jobs.CodeQuota, "resume the run later, or lower the provider's concurrency in config.toml"
		if wait := retryAfter(err, time.Now()); wait > maxThrottled {
			advice = fmt.Sprintf("resume the run in %s", wait.Round(time.Minute))
		}
	case faultStall:
		code, advice = jobs.CodeTimeout, "if the model is only slow, raise the provider's idle_timeout in config.toml"
	case faultNetwork:
		advice = "check the network, that the server is running, and the provider's base_url in config.toml"
	}
	return jobs.Errorf(code, "%s: %s", s.describe(f, err), advice).With(snag)
}

func (s service) keyAdvice() string {
	names := s.KeyNames()
	if len(names) == 0 {
		return "name the variable that holds it with the provider's api_key_env in config.toml"
	}
	return fmt.Sprintf("set %s to a valid key and try again", strings.Join(names, " or "))
}

// statusOf is the HTTP status of a service's error, or else zero.
func statusOf(err error) int {
	var e *ServiceError
	if errors.As(err, &e) {
		return e.Status
	}
	return 0
}
