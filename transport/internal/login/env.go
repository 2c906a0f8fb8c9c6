package login

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// variable is the payload of a session's "env" request.
type variable struct{ Name, Value string }

// secretWords mark the variables that SendEnv does not send. A pattern such
// as * would otherwise take a provider's key off the laptop.
var secretWords = []string{"KEY", "TOKEN", "SECRET", "PASSWORD"}

// sessionEnv lists what SendEnv and SetEnv offer to the server. A later one wins there.
func (s *settings) sessionEnv(auth Auth) (env []variable) {
	for _, pair := range auth.Env {
		name, value, _ := strings.Cut(pair, "=")
		wanted := slices.ContainsFunc(s.options["sendenv"], func(pattern string) bool { return matches(pattern, name) })
		secret := slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
		if wanted && !secret {
			env = append(env, variable{name, value})
		}
	}
	for _, pair := range s.options["setenv"] {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, variable{name, value})
	}
	return env
}

// OpenChannel offers the user's variables to each session. Like ssh it does
// not wait to hear which of them the server takes, so that costs no round trip.
func (c *Conn) OpenChannel(name string, data []byte) (ssh.Channel, <-chan *ssh.Request, error) {
	channel, requests, err := c.Client.OpenChannel(name, data)
	if err == nil && name == "session" {
		for _, v := range c.env {
			_, _ = channel.SendRequest("env", false, ssh.Marshal(v)) // a broken channel fails the caller's next request too
		}
	}
	return channel, requests, err
}
