package login

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// askpassScript is what ssh runs in place of a prompt. It passes the question
// and the answer through named pipes, so no secret touches the disk.
const askpassScript = `#!/bin/sh
printf '%s:%s\0' "$SSH_ASKPASS_PROMPT" "$1" >"${0%/*}/ask" || exit 1
[ "$SSH_ASKPASS_PROMPT" = none ] && exit 0
IFS= read -r answer <"${0%/*}/answer" || exit 1
case $answer in +*) printf '%s\n' "${answer#+}" ;; *) exit 1 ;; esac
`

// scratchDir is a private folder that lasts as long as the login.
func (a *attempt) scratchDir() (string, error) {
	// Not TMPDIR, which may be too long for a socket.
	dir, err := os.MkdirTemp("/tmp", "packetflow-ssh")
	if err != nil {
		return "", fail(ErrNeedsPerson, "cannot make a folder for ssh: %v; make room in /tmp", err)
	}
	a.cleanup = append(a.cleanup, func() { _ = os.RemoveAll(dir) })
	return dir, nil
}

// relayPrompts returns an environment in which ssh asks the user through Auth.
func (a *attempt) relayPrompts(ctx context.Context) ([]string, error) {
	dir, err := a.scratchDir()
	if err != nil {
		return nil, err
	}
	script := filepath.Join(dir, "askpass")
	// A process forked while the script is open would make it "text file busy".
	syscall.ForkLock.RLock()
	err = os.WriteFile(script, []byte(askpassScript), 0o700)
	syscall.ForkLock.RUnlock()
	ask, askErr := openFIFO(filepath.Join(dir, "ask"))
	answer, answerErr := openFIFO(filepath.Join(dir, "answer"))
	a.cleanup = append(a.cleanup, func() {
		_, _ = ask.WriteString("\x00") // on macOS, Close does not end a read
		_ = ask.Close()
		_ = answer.Close()
	})
	if err := errors.Join(err, askErr, answerErr); err != nil {
		return nil, fail(ErrNeedsPerson, "cannot prepare ssh's prompts: %v; make room in /tmp", err)
	}
	go func() {
		for questions := bufio.NewReader(ask); ; {
			question, _ := questions.ReadString(0)
			hint, text, ok := strings.Cut(strings.TrimSuffix(question, "\x00"), ":")
			switch {
			case !ok:
				return
			case hint == "none":
				a.notify(ctx, text)
			default:
				_, _ = answer.WriteString(a.relay(ctx, hint, text) + "\n")
			}
		}
	}()
	return slices.Concat(a.auth.Env, []string{"SSH_ASKPASS=" + script, "SSH_ASKPASS_REQUIRE=force"}), nil
}

func openFIFO(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// notify shows a request to touch a security key.
func (a *attempt) notify(ctx context.Context, text string) {
	a.took(attended)
	a.clock.allowTouch()
	if a.auth.Prompt != nil {
		go func() { _, _ = a.auth.Prompt(ctx, Prompt{Kind: PromptNotice, Text: printable(text)}) }()
	}
}

// relay returns the line that askpassScript expects.
func (a *attempt) relay(ctx context.Context, hint, text string) string {
	a.took(attended)
	prompt := Prompt{Kind: PromptChallenge, Text: text, Secret: hint != "confirm"}
	if strings.Contains(text, "(yes/no") {
		prompt = Prompt{Kind: PromptHostKey, Text: text}
	}
	answer, err := a.ask(ctx, fmt.Sprintf("an answer to %.80q", strings.TrimSpace(text)), prompt)
	if err != nil {
		// Without an answer ssh would try an empty password, which counts
		// against the account, so the login ends here.
		a.unanswered.CompareAndSwap(nil, &err)
		a.clock.stop()
		<-a.finished
		return "-"
	}
	line, _, _ := strings.Cut(answer, "\n")
	return "+" + line
}
