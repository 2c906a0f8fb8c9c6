package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A git filter is a program that only some clones have set up. A worktree
// shares the root's. A synced copy has none of the laptop's, so their files
// travel verbatim: as the user sees them, and not as git stores them.

var filterFailure = lazy.Regexp(`(?m)^fatal: (.*): (?:clean|smudge) filter '?(.*?)'? failed$`)

// failedFilter describes err if it is a filter's failure, and is empty otherwise.
func failedFilter(err error) string {
	failed, _ := errors.AsType[*git.Error](err)
	if failed == nil {
		return ""
	}
	found := filterFailure().FindStringSubmatch(failed.Stderr)
	if found == nil {
		return ""
	}
	first, _, _ := strings.Cut(inGitsWords(err), "; ")
	return fmt.Sprintf("your git filter %q fails on %s (%s)", found[2], found[1], first)
}

// unfilter stages the filtered files verbatim, but for those that are secret
// or large, and notes in s which are which.
func (c *capture) unfilter(ctx context.Context, files []staged, s *jobs.Filters) error {
	var open, secret []git.Entry
	var large, absent []string
	sealing := encrypting(c.settings)
	for _, f := range files {
		if !c.settings.HasFilter(f.filter()) {
			continue
		}
		s.Names = append(s.Names, f.filter())
		switch asked := c.asked.match(f.Path); {
		case !f.onDisk:
			absent = append(absent, f.Path)
		case !asked && slices.Contains(sealing, f.filter()):
			secret = append(secret, f.Entry)
			s.Encrypting = append(s.Encrypting, f.filter())
		case !asked && f.size > maxUntrackedFile && f.storedSize <= maxUntrackedFile:
			large = append(large, f.Path)
		default:
			open = append(open, f.Entry)
		}
	}
	verbatim, err := asOnDisk(ctx, c.repo, open, true)
	if err != nil {
		return err
	}
	encrypted, err := asOnDisk(ctx, c.repo, secret, false)
	if err != nil {
		return err
	}
	if len(large) > 0 {
		c.notice(fmt.Sprintf("files that a git filter makes larger than %d MiB travel as git stores them: %s. %s",
			maxUntrackedFile>>20, someFiles(large), c.howToSend(large[0])))
	}
	if len(verbatim) > 0 {
		c.notice("files with a git filter travel as you see them, but git there knows only their stored form: " +
			someFiles(paths(verbatim)))
	}
	s.Names = sorted(s.Names)
	s.Encrypting = sorted(s.Encrypting)
	s.Verbatim = mapNames(paths(verbatim), quoteName)
	s.Encrypted = mapNames(paths(encrypted), quoteName)
	s.Stored = mapNames(slices.Concat(absent, large, paths(encrypted)), quoteName)
	return c.repo.Put(ctx, verbatim)
}

// asOnDisk returns the entries whose files hold other bytes, with the ids of
// those. With store it also keeps them as objects.
func asOnDisk(ctx context.Context, repo git.Repo, entries []git.Entry, store bool) ([]git.Entry, error) {
	ids, err := repo.HashFiles(ctx, paths(entries), store)
	if err != nil {
		return nil, err
	}
	var differing []git.Entry
	for i, entry := range entries {
		if entry.ID != ids[i] {
			entry.ID = ids[i]
			differing = append(differing, entry)
		}
	}
	return differing, nil
}

// tellOfMissingFilters names the files whose filter this clone has not set up.
func (c *capture) tellOfMissingFilters(files []staged) {
	bare := slices.DeleteFunc(slices.Clone(files), func(f staged) bool { return f.filter() == "" || c.settings.HasFilter(f.filter()) })
	if len(bare) > 0 {
		c.notice(fmt.Sprintf("the git filter %q is not set up in %s, so jobs get these files as git stores them: %s",
			bare[0].filter(), c.repo.Top, someFiles(pathsWhere(bare, func(staged) bool { return true }))))
	}
}

// keepVerbatim stops git from converting the files that a synced copy got verbatim.
func keepVerbatim(repo git.Repo, sent jobs.Filters) error {
	var rules []string
	for _, name := range sent.Verbatim {
		rules = append(rules, git.Quote("/"+literalPattern(unquoteName(name)))+" -filter -text -ident !working-tree-encoding")
	}
	return writeLines(filepath.Join(repo.GitDir, "info", "attributes"), rules...)
}

// turnFiltersOff keeps a repository from running any filter but those in except.
func turnFiltersOff(ctx context.Context, repo git.Repo, except []string) (git.Settings, error) {
	settings, err := repo.Settings(ctx)
	if err != nil {
		return nil, err
	}
	unwanted := without(settings.Filters(), except)
	return settings, configure(ctx, repo, git.FiltersOff(unwanted...))
}

// lendFilters sets the filters of one repository up in another.
func lendFilters(ctx context.Context, from, to git.Repo) error {
	settings, err := from.Settings(ctx)
	if err != nil {
		return err
	}
	return errors.Join(lendKeys(settings, from.Layout, to.GitDir), configure(ctx, to, settings.OfFilters(settings.Filters()...)))
}

// configure stores key=value settings in a repository.
func configure(ctx context.Context, repo git.Repo, settings []string) error {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err := repo.Run(ctx, "config", "--", key, value); err != nil {
			return err
		}
	}
	return nil
}

// gitsOwn are the names in a git folder that a filter's command may well hold,
// and that each worktree must have for itself.
var gitsOwn = []string{"HEAD", "index", "logs", "refs", "modules", "worktrees", "config", "info", "hooks", "objects", "description"}

var fileName = lazy.Regexp(`[\w.-]+`)

// lendKeys links into gitDir what root's filters keep in its git folder, as
// git-crypt keeps its keys. They are known by being named in a filter's settings.
func lendKeys(settings git.Settings, root git.Layout, gitDir string) error {
	for _, filter := range settings.Filters() {
		for _, name := range fileName().FindAllString(settings.DescribeFilter(filter), -1) {
			for _, dir := range []string{root.GitDir, root.CommonDir} {
				from, to := filepath.Join(dir, name), filepath.Join(gitDir, name)
				if slices.Contains(gitsOwn, name) || !exists(from) || exists(to) {
					continue
				}
				if err := os.Symlink(from, to); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
