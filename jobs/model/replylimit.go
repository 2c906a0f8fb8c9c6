package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// The bounds of a limit that packetflow chooses, in tokens.
const (
	// leastUsefulLimit leaves room for some reasoning and a file. Credit for less is as good as spent.
	leastUsefulLimit = 4096
	usualLimit       = 16_384
	highestLimit     = 65_536
)

// replyLimit is the most tokens to ask for in a reply, where the provider's own setting will not do.
//
// No one number suits every service. With none, Groq stops at 2,048 and OpenRouter wants credit
// for the model's longest reply. With a large one, Groq counts all of it against the minute's
// tokens, and vLLM against the context. So none is sent until a service shows the need.
type replyLimit struct {
	// setting is the provider's max_output_tokens, if it has any, and tokens replaces it unless zero.
	setting, tokens int
	// raised says that tokens is only a wish for more, which gives way to any refusal.
	raised bool
}

var (
	affordable = lazy.Regexp(`can only afford (\d+)`)                          // OpenRouter
	modelsMost = lazy.Regexp("tokens` must be less than or equal to `(\\d+)" + // Groq
		`|max_tokens: \d+ > (\d+)` + // Anthropic
		`|supports at most (\d+) completion`) // OpenAI
)

// concede lowers the limit if that may meet a refusal. Its results are those of terms.concede.
func (l *replyLimit) concede(f fault, err error) (notice string, ok bool) {
	sent, isService := errors.AsType[*ServiceError](err)
	if !isService {
		return "", false
	}
	credit, most := numberIn(sent.message(), affordable()), numberIn(sent.message(), modelsMost())
	affords := min(credit*3/4, usualLimit)
	switch {
	case f == faultQuota && credit >= leastUsefulLimit && l.exceeds(affords):
		l.lower(affords)
		return fmt.Sprintf("the credit is low; asking for replies of at most %d tokens", l.tokens), true
	case f == faultQuota && credit == 0 && mentions(err, "weight_exceeds_budget") && l.exceeds(usualLimit): // OpenRouter
		l.lower(usualLimit)
		return fmt.Sprintf("the credit does not cover the longest reply; asking for at most %d tokens", l.tokens), true
	case f == faultRequest && most > 0 && l.exceeds(most):
		l.lower(most)
		return fmt.Sprintf("the model writes at most %d tokens in a reply; asking for no more", most), true
	case l.raised && (f == faultRequest || f == faultOverflow || sent.status() == http.StatusRequestEntityTooLarge):
		l.tokens, l.raised = 0, false
		return "", true
	case l.setting == 0 && l.tokens == 0 && mentions(err, unparsed...):
		l.raise() // for the retry: a call that Groq's default cut short does not parse either
	}
	return "", false
}

// exceeds reports whether the limit so far allows more than so many tokens. It does if there is none yet.
func (l *replyLimit) exceeds(tokens int) bool {
	now := cmp.Or(l.tokens, l.setting)
	return now == 0 || now > tokens
}

func (l *replyLimit) lower(tokens int) { l.tokens, l.raised = tokens, false }

func (l *replyLimit) raise() {
	l.tokens = min(max(2*l.tokens, usualLimit), cmp.Or(l.setting, highestLimit))
	l.raised = true
}

// reached takes in that a reply stopped at its limit after so many tokens. Later ones get
// more if the limit was not the user's: one that was chosen here, or a service's small default.
func (l *replyLimit) reached(tokens int64, api jobs.API) {
	smallDefault := api == jobs.APIOpenAIChat && l.setting == 0 && tokens > 0 && tokens <= 4096 && tokens%1024 == 0
	if l.tokens != 0 || smallDefault {
		l.raise()
	}
}

// numberIn is the number that one of the pattern's groups finds, or else zero.
func numberIn(text string, pattern *regexp.Regexp) int {
	for _, group := range pattern.FindStringSubmatch(text) {
		if n, err := strconv.ParseInt(group, 10, 32); err == nil {
			return int(n)
		}
	}
	return 0
}
