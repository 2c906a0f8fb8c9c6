package login

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/jobs"
)

// Unless its context ended, a failed Dial matches exactly one of these with
// errors.Is, and wraps a *jobs.Error with CodeUnreachable.
var (
	// ErrNetwork may pass by itself, so it is worth a retry.
	ErrNetwork = errors.New("the computer cannot be reached")
	// ErrNeedsPerson is a prompt that nobody answered, a refused login or a
	// fault in the configuration.
	ErrNeedsPerson = errors.New("the login needs a person")
	// ErrUntrusted is a host key that is unknown, changed or revoked.
	ErrUntrusted = errors.New("the host key is not trusted")
)

type failure struct {
	class error
	err   *jobs.Error
}

func (f *failure) Error() string   { return f.err.Message }
func (f *failure) Unwrap() []error { return []error{f.class, f.err} }

// fail makes one clean line, since the text may quote a server or a proxy.
func fail(class error, format string, args ...any) error {
	line := strings.ReplaceAll(printable(fmt.Sprintf(format, args...)), "\n", " ")
	return &failure{class, &jobs.Error{Code: jobs.CodeUnreachable, Message: line}}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, text)
}
