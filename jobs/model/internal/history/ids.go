package history

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"slices"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// IDForm is what a service takes as the id of a tool call. Each form is stricter than the last.
type IDForm int

// The forms.
const (
	AnyID      IDForm = iota
	PortableID        // what both Anthropic and OpenAI take
	ShortID           // nine letters and digits, as Mistral demands
)

var idPatterns = [...]func() *regexp.Regexp{
	PortableID: lazy.Regexp(`^[\w-]{1,40}$`),
	ShortID:    lazy.Regexp(`^[[:alnum:]]{9}$`),
}

// FitIDs returns a copy of tidy messages in which the ids of calls and results have a form.
// A reply with opaque data keeps its ids: this very model made them, and the data may refer to them.
func FitIDs(messages []jobs.Message, form IDForm) []jobs.Message {
	messages = slices.Clone(messages)
	if form == AnyID {
		return messages
	}
	own := false
	for i := range messages {
		m := &messages[i]
		if m.Role == jobs.RoleAssistant {
			own = m.Opaque != nil
		}
		if own {
			continue
		}
		if m.Role == jobs.RoleTool {
			m.CallID = form.fit(m.CallID)
		}
		m.Calls = slices.Clone(m.Calls)
		for j, call := range m.Calls {
			m.Calls[j].ID = form.fit(call.ID)
		}
	}
	return messages
}

// fit replaces an id that lacks the form with its hash, which is the same in every turn.
func (f IDForm) fit(id string) string {
	if idPatterns[f]().MatchString(id) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}
