package login

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// maxAsks is how often a wrong secret is asked for again.
const maxAsks = 3

// authenticator chooses each next method on one connection. It offers keys one
// at a time, to know which one worked and which are still untried.
type authenticator struct {
	*attempt
	keys *keyring
	link *pipe

	tries    map[string]int
	allowed  []string
	key      *key     // the key on offer
	password string   // the password on offer
	current  string   // describes the method on offer
	passed   []string // the methods that succeeded in part
	prompted bool
	abort    error // ends the login, where the library would go on to the next method
}

func (au *authenticator) next(ctx context.Context, state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if au.abort != nil {
		return nil, au.abort
	}
	// The library also calls this when the connection has died under a method.
	if err := au.link.err(); err != nil {
		return nil, err
	}
	if len(state.PartialSuccessMethods) > len(au.passed) {
		au.succeeded()
	} else if au.password != "" {
		au.dialer.passwords.forget(au.passwordKey())
	}
	au.allowed = state.AllowedMethods
	au.key = nil
	au.password = ""

	order := cmp.Or(au.get("preferredauthentications"), "publickey,keyboard-interactive,password")
	for method := range strings.SplitSeq(order, ",") {
		if !slices.Contains(au.allowed, method) {
			continue
		}
		if method == "publickey" {
			if au.off("pubkeyauthentication") || len(au.keys.untried) == 0 {
				continue
			}
			return au.offerKey(ctx), nil
		}
		if err := au.handOver(); err != nil {
			return nil, err
		}
		switch {
		case au.tries[method] == maxAsks:
		case method == "password" && !au.off("passwordauthentication"):
			au.tries[method]++
			return au.offerPassword(ctx)
		case method == "keyboard-interactive" && !au.off("kbdinteractiveauthentication"):
			if _, known := au.dialer.passwords.get(au.passwordKey()); known && slices.Contains(au.allowed, "password") {
				continue
			}
			return au.offerAnswers(ctx), nil
		}
	}
	return nil, cmp.Or(au.handOver(), au.refused())
}

// handOver returns errUseMaster or errUseOpenSSH if OpenSSH may log in by means that this
// client lacks. That is tried before the user is asked anything, and before giving up.
func (au *authenticator) handOver() error {
	if au.masterIsUp() {
		return errUseMaster
	}
	offered := func(method string) bool { return slices.Contains(au.allowed, method) }
	foreign := offered("publickey") && (len(au.keys.foreign) > 0 || au.get("pkcs11provider") != "") ||
		offered("gssapi-with-mic") && au.on("gssapiauthentication") ||
		offered("hostbased") && au.on("hostbasedauthentication")
	if foreign && au.program != "" && !au.prompted {
		return errUseOpenSSH
	}
	return nil
}

func (au *authenticator) offerKey(ctx context.Context) ssh.AuthMethod {
	key := au.keys.untried[0]
	au.keys.untried = au.keys.untried[1:]
	au.key, au.current = key, key.name
	return ssh.PublicKeys(lazySigner{key.public, func(data []byte, algorithm string) (*ssh.Signature, error) {
		signature, err := key.sign(ctx, au.attempt, data, algorithm)
		if key.inAgent && err != nil {
			return nil, err // the user may have declined just this key
		}
		au.abort = err
		return signature, err
	}})
}

func (au *authenticator) offerPassword(ctx context.Context) (ssh.AuthMethod, error) {
	password, known := au.dialer.passwords.get(au.passwordKey())
	if !known {
		var err error
		au.prompted = true
		password, err = au.ask(ctx, "a password", Prompt{Kind: PromptPassword, Text: "Password for " + au.address() + ": ", Secret: true})
		if err != nil {
			return nil, err
		}
	}
	au.password, au.current = password, "password"
	return ssh.Password(password), nil
}

func (au *authenticator) offerAnswers(ctx context.Context) ssh.AuthMethod {
	const method = "keyboard-interactive"
	// A server that has no questions fails the method at once, every time.
	// So the method counts as spent, until a question comes.
	tries := au.tries[method]
	au.tries[method] = maxAsks
	au.current = method
	return ssh.KeyboardInteractive(func(name, instruction string, questions []string, echo []bool) ([]string, error) {
		answers := make([]string, len(questions))
		for i, question := range questions {
			au.tries[method] = tries + 1
			au.prompted = true
			au.took(attended)
			// The prefix shows that the server is asking, and not packetflow.
			text := fmt.Sprintf("(%s) %s", au.address(), strings.TrimLeft(name+"\n"+instruction+"\n"+question, "\n"))
			answers[i], au.abort = au.ask(ctx, fmt.Sprintf("an answer to %.80q", strings.TrimSpace(question)),
				Prompt{Kind: PromptChallenge, Text: text, Secret: !echo[i]})
			if au.abort != nil {
				return nil, au.abort
			}
			name, instruction = "", ""
		}
		return answers, nil
	})
}

func (au *authenticator) passwordKey() string {
	hostKey, _ := au.trust.accepted()
	return au.address() + " " + hostKey
}

// succeeded remembers the method on offer, and describes the login so far.
func (au *authenticator) succeeded() string {
	if au.key != nil {
		au.dialer.lastKey.set(au.address(), string(au.key.public.Marshal()))
		if au.key.encrypted != nil {
			au.took(remembered)
		}
	}
	if au.password != "" {
		au.dialer.passwords.set(au.passwordKey(), au.password)
		au.took(remembered)
	}
	au.passed = append(au.passed, cmp.Or(au.current, "no authentication"))
	return strings.Join(au.passed, ", then ")
}

// hungUpOn reports whether the server ended the connection over failed tries.
// OpenSSH says so, in a message whose type the library keeps to itself.
// Dropbear just hangs up, at ten or later.
func (au *authenticator) hungUpOn(err error, offered int) bool {
	return offered >= 10 && au.link.err() != nil || strings.Contains(strings.ToLower(err.Error()), "too many authentication")
}

func (au *authenticator) refused() error {
	tried := "no usable key was found"
	switch offered := au.keys.total - len(au.keys.untried); {
	case au.prompted:
		return fail(ErrNeedsPerson, "%s refused the login; check the user name and your answer, and try again", au.address())
	case len(au.keys.foreign) > 0:
		tried = au.keys.foreign[0].Error()
	case offered == 1:
		tried = "tried " + au.keys.first
	case offered > 1:
		tried = fmt.Sprintf("tried %d keys", offered)
	}
	return fail(ErrNeedsPerson, "%s refused the login: %s (the server takes %s); "+
		"check the user name, then run ssh-copy-id or give --identity",
		au.address(), tried, strings.Join(au.allowed, ", "))
}
