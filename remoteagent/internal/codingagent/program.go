package codingagent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// program is a coding agent that is installed.
type program struct {
	name    string
	command []string
	// install and login tell a user how to do each.
	install, login string
	// state are the folders that it writes, which are made if they are missing.
	state []string
	// optional are folders that it may write too, if they exist.
	optional []string

	agent func(*job) agent
	// loggedIn asks the program itself, and spends no tokens.
	loggedIn func(context.Context, program, runner) error
}

// find describes the program that does a model's jobs, or fails if it is not installed.
func find(driver jobs.Driver, m jobs.Model, getenv func(string) string) (program, error) {
	p := program{command: slices.Clone(m.Command)}
	if len(p.command) == 0 {
		if driver == jobs.DriverACP {
			return p, jobs.Errorf(jobs.CodeInvalid, `provider %s needs a command, such as ["opencode", "acp"]`, m.Provider)
		}
		p.command = []string{string(driver)}
	}
	p.name = filepath.Base(p.command[0])
	p.describe(driver, getenv)

	wanted := p.command[0]
	if rest, ok := strings.CutPrefix(wanted, "~/"); ok {
		wanted = filepath.Join(getenv("HOME"), rest)
	}
	// A relative command is looked for in the folders of PATH, even if it has a slash.
	folders := getenv("PATH")
	if filepath.IsAbs(wanted) {
		folders = "/"
	}
	path := envlist.LookPath([]string{"PATH=" + folders}, wanted)
	if path == "" {
		return p, jobs.Errorf(jobs.CodeInvalid, "%s is not installed on the computer, or not on its PATH; %s", wanted, p.install)
	}
	p.command[0] = path
	return p, nil
}

// describe fills in all that differs from one agent to the next.
func (p *program) describe(driver jobs.Driver, getenv func(string) string) {
	home := getenv("HOME")
	dir := func(variable, usual string) string { return cmp.Or(getenv(variable), filepath.Join(home, usual)) }
	var key string // the variable that the agent would take in place of its login
	switch driver {
	case jobs.DriverClaude:
		p.agent, p.loggedIn = newClaude, claudeLoggedIn
		p.install = "run `npm install -g @anthropic-ai/claude-code` there"
		p.login = "run `claude auth login` there"
		p.state = []string{dir("CLAUDE_CONFIG_DIR", ".claude")}
		key = "ANTHROPIC_API_KEY"
	case jobs.DriverCodex:
		p.agent, p.loggedIn = newCodex, codexLoggedIn
		p.install = "run `npm install -g @openai/codex` there"
		p.login = "run `codex login` there"
		p.state = []string{dir("CODEX_HOME", ".codex")}
		key = "OPENAI_API_KEY"
	default:
		p.agent, p.loggedIn = newACP, acpLoggedIn
		p.install = "install it there"
		p.login = "log in to it there"
		// An adapter such as codex-acp keeps its state where its agent does.
		if name, _, _ := strings.Cut(p.name, "-"); name != "" {
			p.state = []string{
				filepath.Join(dir("XDG_DATA_HOME", ".local/share"), name), filepath.Join(dir("XDG_STATE_HOME", ".local/state"), name),
				filepath.Join(dir("XDG_CONFIG_HOME", ".config"), name), filepath.Join(dir("XDG_CACHE_HOME", ".cache"), name),
			}
			p.optional = []string{filepath.Join(home, "."+name)}
		}
	}
	if key != "" && getenv(key) != "" {
		p.login += " (jobs never see " + key + ")"
	}
	if runtime.GOOS == "darwin" { // where a refreshed login is saved
		p.optional = append(p.optional, filepath.Join(home, "Library/Keychains"))
	}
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
	for _, dir := range slices.Concat(p.state, p.optional) {
		dir, err := filepath.EvalSymlinks(dir + "/") // fails for a file
		if err != nil {
			continue
		}
		for _, root := range place.Roots {
			if real, _ := filepath.EvalSymlinks(root); strings.HasPrefix(real+"/", dir+"/") {
				return nil, jobs.Errorf(jobs.CodeInvalid,
					"%s lies in %s, which %s must be able to write; work in another folder", root, dir, p.name)
			}
		}
		state = append(state, dir)
	}
	return state, nil
}
