package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// excludes joins the user's own ignore rules and the clone's. Either file may
// be missing.
func (m *Manager) excludes(ctx context.Context, repo git.Repo) string {
	env := m.env()
	personal, _ := repo.Text(ctx, "config", "--path", "--get", "core.excludesFile")
	if personal == "" {
		config := cmp.Or(envlist.Get(env, "XDG_CONFIG_HOME"), filepath.Join(envlist.Get(env, "HOME"), ".config"))
		personal = filepath.Join(config, "git", "ignore")
	} else if !filepath.IsAbs(personal) {
		personal = filepath.Join(repo.Top, personal)
	}
	var rules strings.Builder
	for _, path := range []string{personal, filepath.Join(repo.CommonDir, "info", "exclude")} {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			line = strings.TrimRight(line, "\r\n")
			if line != "" && line[0] != '#' {
				rules.WriteString(line + "\n")
			}
		}
	}
	return rules.String()
}

// literalPattern matches just path. No line of a file can hold a line break,
// so each of those matches any character.
var literalPattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace

// ignoreRules ignore just the given paths, be they folders or not.
func ignoreRules(paths []string) string {
	var rules strings.Builder
	for _, path := range paths {
		rules.WriteString("/" + literalPattern(path) + "\n")
	}
	return rules.String()
}

// hideForeign keeps a worktree's links out of a job's git status: the rule
// data/ matches no link. A worktree shares info/exclude with the user's
// checkout, so these rules go in a file that only t.GitConfig names.
func (m *Manager) hideForeign(ctx context.Context, t *tree) error {
	if len(t.Linked) == 0 || strings.Contains(t.GitDir, "=") { // git would cut the setting's key at the =
		return nil
	}
	repo := m.repo(t)
	rules, config := filepath.Join(t.GitDir, "packetflow-exclude"), filepath.Join(t.GitDir, "packetflow-config")
	if err := writeLines(rules, m.excludes(ctx, repo), ignoreRules(t.Foreign)); err != nil {
		return err
	}
	setting := "includeIf.gitdir:" + literalPattern(t.GitDir) + ".path=" + config
	t.GitConfig = shellquote.Literal(setting)
	return repo.Run(ctx, "config", "--file", config, "core.excludesFile", rules)
}
