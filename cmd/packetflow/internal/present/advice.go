package present

import (
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

// suggested finds the commands that also work with a slash. A message has one in backticks, or on an indented line of its own.
var suggested = lazy.Regexp("(?m)(`|^ +)packetflow (?:--(resume )|((?:workflows|jobs|computers|doctor|sessions)\\b|controller stop`))")

// Advice spells the commands that a message suggests as its reader would type them.
func (s Style) Advice(message string) string {
	if !s.InSession || !strings.Contains(message, "packetflow ") {
		return message
	}
	return suggested().ReplaceAllString(message, "$1/$2$3")
}
