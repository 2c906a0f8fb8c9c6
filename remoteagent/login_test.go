package remoteagent_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestLoginEnvironment(t *testing.T) {
	const (
		set = "export TOOL='a\nb'\n"
		// debian is how Debian's rc files begin.
		debian = "case $- in *i*) ;; *) return;; esac\n"
		// tmux gets a socket of the test's own, and fails for want of a terminal.
		tmux = "tmux -S \"$HOME/tmux\" new-session\n"
	)
	type files map[string]string
	for name, tc := range map[string]struct {
		shell string
		rc    files
	}{
		"interactive only": {"bash", files{".bash_profile": "echo welcome\n" + debian + set}},
		"exec":             {"bash", files{".bash_profile": set + "exec sh"}},
		"exit":             {"bash", files{".bash_profile": "case $- in *i*) exit;; esac\n" + set}},
		"fish":             {"fish", files{".config/fish/config.fish": `echo hi; status is-interactive; and set -x TOOL a\nb`}},
		"exec tmux":        {"bash", files{".bash_profile": ". ~/.bashrc", ".bashrc": debian + set + "exec " + tmux}},
		"tmux and exit":    {"bash", files{".bash_profile": debian + "if [ -z \"$TMUX\" ]; then " + tmux + "exit; fi\n" + set}},
		"zsh and tmux":     {"zsh", files{".zshrc": set + `[[ -n $TMUX ]] || exec ` + tmux}},
		"exec zsh":         {"bash", files{".bash_profile": debian + "exec zsh", ".zshrc": set}},
		"tcsh": {"tcsh", files{
			".tcshrc": "if ($?prompt) setenv FIRST a\n",
			".login":  "setenv TOOL $FIRST'\\\nb'\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Need(t, "tmux")
			rig.Need(t, "zsh")
			c := newComputer(t)
			c.env = append(c.env, "SHELL="+rig.Need(t, tc.shell))
			for file, text := range tc.rc {
				write(t, filepath.Join(c.home, file), text)
			}
			spec := c.shell(`printf %s "$TOOL$TMUX$STY$(declare -F exec)"`)
			spec.Model.Name = "bash"
			c.start("a").run(spec).wantSummary(t, "a\nb")
		})
	}
}

func TestALoginThatCannotBeReadIsReported(t *testing.T) {
	c := newComputer(t)
	c.env = append(c.env, "SHELL="+rig.Need(t, "bash"))
	write(t, c.home+"/.bash_profile", "case $- in *i*) echo needs a terminal >&2; exit 1;; esac")
	report, err := c.start("a").Inspect(c.ctx, jobs.Query{})
	must(t, err)
	if !strings.Contains(report.Lacks.Login, "bash -l -i -c") {
		t.Errorf("the report has %+v", report.Lacks)
	}
}
