package login

import (
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/internal/shellquote"
)

// sshCommand is what the user would type to reach the endpoint with their own ssh. flags are plain words.
func (ep Endpoint) sshCommand(flags ...string) string {
	words := append([]string{"ssh"}, flags...)
	if ep.SSHConfig != "" {
		words = append(words, "-F", typedPath(ep.SSHConfig))
	}
	if ep.Identity != "" {
		words = append(words, "-i", typedPath(ep.Identity))
	}
	if ep.Port != 0 {
		words = append(words, "-p", strconv.Itoa(ep.Port))
	}
	target := ep.Host
	if ep.User != "" {
		target = ep.User + "@" + target
	}
	return strings.Join(append(words, shellquote.Typed(target)), " ")
}

// typedPath quotes a path if it needs that, and leaves a leading ~/ for the shell to expand.
func typedPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "~/" + shellquote.Typed(rest)
	}
	return shellquote.Typed(path)
}
