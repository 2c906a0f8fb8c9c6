package remote

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestEveryByteStaysTextInEveryShell(t *testing.T) {
	text := `$(echo no) \101 %s '' !! `
	for b := 1; b < 256; b++ {
		text += string([]byte{byte(b)})
	}
	for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			line := launcher("printf %s "+shellquote.Literal(text)) + "\n"
			for _, args := range [][]string{{"-c", command}, nil} {
				cmd := exec.Command(rig.Need(t, shell), args...)
				cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}, strings.NewReader(line)
				if out, err := cmd.Output(); err != nil || string(out) != text {
					t.Errorf("with %q: got %q, %v", args, out, err)
				}
			}
		})
	}
}

func TestRemoteTextIsCappedAndCleaned(t *testing.T) {
	var out tail
	_, _ = out.Write([]byte(strings.Repeat("\n", 1<<20) + "\x1b]0;title\a\x1b[31mno\x1b[0m\tspace\u202e\r\n\xff\x00left\n"))
	if len(out.data) > maxTail {
		t.Errorf("kept %d bytes", len(out.data))
	}
	if got, want := out.take(), "no space; ? left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
