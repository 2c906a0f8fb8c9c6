package login

import (
	"strconv"
	"strings"
	"unicode"
)

// sshCommand is what the user would type to reach the endpoint with their own ssh. flags are plain words.
func (ep Endpoint) sshCommand(flags ...string) string {
	words := append([]string{"ssh"}, flags...)
	if ep.SSHConfig != "" {
		words = append(words, "-F", shellWord(ep.SSHConfig))
	}
	if ep.Identity != "" {
		words = append(words, "-i", shellWord(ep.Identity))
	}
	if ep.Port != 0 {
		words = append(words, "-p", strconv.Itoa(ep.Port))
	}
	target := ep.Host
	if ep.User != "" {
		target = ep.User + "@" + target
	}
	return strings.Join(append(words, shellWord(target)), " ")
}

// shellWord quotes text if it needs that, and leaves a leading ~/ for the shell to expand.
func shellWord(text string) string {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		return "~/" + shellWord(rest)
	}
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
