package codingagent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

// program is a coding agent that is installed.
type program struct {
	name    string
	command []string
	login   string // how a user logs in
	// state are the folders that it writes. Those in found are not created.
	state, found []string

	agent func(*job) agent
	// loggedIn asks the program itself, and spends no tokens.
	loggedIn func(context.Context, program, runner) error
}

func find(driver jobs.Driver, m jobs.Model, getenv func(string) string) (program, error) {
	p := program{command: slices.Clone(m.Command)}
	if len(p.command) == 0 {
		if driver == jobs.DriverACP {
			return p, jobs.Errorf(jobs.CodeInvalid, `provider %s needs a command, such as ["opencode", "acp"]`, m.Provider)
		}
		p.command = []string{string(driver)}
	}
	home := getenv("HOME")
	dir := func(variable, usual string) string { return cmp.Or(getenv(variable), filepath.Join(home, usual)) }
	p.name = filepath.Base(p.command[0])
	install, key := "install it there", ""
	switch driver {
	case jobs.DriverClaude:
		p.agent, p.loggedIn = newClaude, claudeLoggedIn
		p.login, install = "run `claude auth login` there", "run `npm install -g @anthropic-ai/claude-code` there"
		p.state, key = []string{dir("CLAUDE_CONFIG_DIR", ".claude")}, "ANTHROPIC_API_KEY"
	case jobs.DriverCodex:
		p.agent, p.loggedIn = newCodex, codexLoggedIn
		p.login, install = "run `codex login` there", "run `npm install -g @openai/codex` there"
		p.state, key = []string{dir("CODEX_HOME", ".codex")}, "OPENAI_API_KEY"
	default:
		p.agent, p.loggedIn, p.login = newACP, acpLoggedIn, "log in to it there"
		// An adapter such as codex-acp keeps its state where its agent does.
		if name, _, _ := strings.Cut(p.name, "-"); name != "" {
			p.state = []string{
				filepath.Join(dir("XDG_DATA_HOME", ".local/share"), name), filepath.Join(dir("XDG_STATE_HOME", ".local/state"), name),
				filepath.Join(dir("XDG_CONFIG_HOME", ".config"), name), filepath.Join(dir("XDG_CACHE_HOME", ".cache"), name),
			}
			p.found = []string{filepath.Join(home, "."+name)}
		}
	}
	if key != "" && getenv(key) != "" {
		p.login += " (jobs never see " + key + ")"
	}
	if runtime.GOOS == "darwin" { // where a refreshed login is saved
		p.found = append(p.found, filepath.Join(home, "Library/Keychains"))
	}

	wanted := p.command[0]
	if rest, ok := strings.CutPrefix(wanted, "~/"); ok {
		wanted = filepath.Join(home, rest)
	}
	if p.command[0] = tools.LookPath(getenv, wanted); p.command[0] == "" {
		return p, jobs.Errorf(jobs.CodeInvalid, "%s is not installed on the computer, or not on its PATH; %s", wanted, install)
	}
	return p, nil
}

// prepare returns the state folders, which must exist for the sandbox to allow them.
func (p program) prepare(place task.Place) ([]string, error) {
	for _, dir := range p.state {
		if !filepath.IsAbs(dir) {
			return nil, jobs.Errorf(jobs.CodeInvalid, "%s would keep its state in %s; set HOME to an absolute path", p.name, dir)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("making a state folder for %s: %w", p.name, err)
		}
	}
	var state []string
	for _, dir := range slices.Concat(p.state, p.found) {
		dir, err := filepath.EvalSymlinks(dir + "/") // fails for a file
		if err != nil {
			continue
		}
		for _, root := range place.Roots {
			if real, _ := filepath.EvalSymlinks(root); strings.HasPrefix(real+"/", dir+"/") {
				return nil, jobs.Errorf(jobs.CodeInvalid, "%s lies in %s, which %s must be able to write; work in another folder", root, dir, p.name)
			}
		}
		state = append(state, dir)
	}
	return state, nil
}

func (p program) loggedOut() error {
	return jobs.Errorf(jobs.CodeAuth, "%s is not logged in on the computer; %s", p.name, p.login)
}

// Agents pass on many of a service's errors as text alone.
var (
	refusedWords = lazy.Regexp(`(?i)unauthorized|authentication|not logged in|(invalid|incorrect) (x-)?api.key`)
	spentWords   = lazy.Regexp(`(?i)quota|usage limit|credit balance|insufficient (credits|balance)`)
)

// failure classes an error that the agent reports. The status is HTTP's, or zero.
func (p program) failure(status int, text string) error {
	text = jobs.Clip(strings.TrimSpace(text), maxComplaint)
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired || spentWords().MatchString(text):
		return jobs.Errorf(jobs.CodeQuota, "%s has reached its usage limit (%s); resume the run when it has more", p.name, text)
	case status == http.StatusUnauthorized || refusedWords().MatchString(text):
		return jobs.Errorf(jobs.CodeAuth, "the login of %s on the computer was refused (%s); %s", p.name, text, p.login)
	}
	return jobs.Errorf(jobs.CodeFailed, "%s failed: %s", p.name, text)
}
