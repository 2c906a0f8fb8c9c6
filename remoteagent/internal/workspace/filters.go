package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A git filter is a program that only some clones have set up. A worktree
// shares the root's. A synced copy has none of the laptop's, so their files
// travel verbatim: as the user sees them, and not as git stores them.

// encryptors are words in the names or commands of filters that keep secrets.
var encryptors = regexp.MustCompile(`(?i)crypt|secret|sops|strongbox|vault|gpg|openssl|\br?age\b`)

// encrypting lists the filters whose files must not leave the machine decrypted.
func encrypting(s git.Settings) []string {
	return slices.DeleteFunc(s.Filters(), func(name string) bool { return !encryptors.MatchString(s.DescribeFilter(name)) })
}

var filterFailure = regexp.MustCompile(`(?m)^fatal: (.*): (?:clean|smudge) filter '?(.*?)'? failed$`)

// failedFilter describes err if it is a filter's failure, and is empty otherwise.
func failedFilter(err error) string {
	failed, _ := errors.AsType[*git.Error](err)
	if failed == nil {
		return ""
	}
	found := filterFailure.FindStringSubmatch(failed.Stderr)
	if found == nil {
		return ""
	}
	first, _, _ := strings.Cut(inGitsWords(err), "; ")
	return fmt.Sprintf("your git filter %q fails on %s (%s)", found[2], found[1], first)
}

// unfilter stages the filtered files verbatim, but for those that are secret
// or large, and notes in s which are which.
func (c *capture) unfilter(ctx context.Context, files []staged, s *jobs.Filters) error {
	var open []git.Entry
	var large []string
	secret := encrypting(c.settings)
	for _, f := range files {
		if !c.settings.HasFilter(f.filter()) {
			continue
		}
		s.Names = append(s.Names, f.filter())
		switch asked := c.asked.match(f.Path); {
		case !asked && slices.Contains(secret, f.filter()):
			s.Encrypting, s.Stored = append(s.Encrypting, f.filter()), append(s.Stored, quoteName(f.Path))
		case !asked && f.size > maxUntrackedFile && f.storedSize <= maxUntrackedFile:
			large, s.Stored = append(large, f.Path), append(s.Stored, quoteName(f.Path))
		case !f.onDisk:
			s.Stored = append(s.Stored, quoteName(f.Path))
		default:
			open = append(open, f.Entry)
		}
	}
	s.Names, s.Encrypting = sorted(s.Names), sorted(s.Encrypting)
	if len(large) > 0 {
		c.notice(fmt.Sprintf("files that a git filter makes larger than %d MiB travel as git stores them: %s. %s",
			maxUntrackedFile>>20, someFiles(large), c.howToSend(large[0])))
	}
	ids, err := c.repo.HashFiles(ctx, paths(open), true)
	if err != nil {
		return err
	}
	var verbatim []git.Entry
	for i, entry := range open {
		if entry.ID != ids[i] {
			entry.ID = ids[i]
			verbatim = append(verbatim, entry)
		}
	}
	if len(verbatim) > 0 {
		c.notice("files with a git filter travel as you see them, but git there knows only their stored form: " +
			someFiles(paths(verbatim)))
	}
	s.Verbatim = mapNames(paths(verbatim), quoteName)
	return c.repo.Put(ctx, verbatim)
}

// tellOfMissingFilters names the files whose filter this clone has not set up.
func (c *capture) tellOfMissingFilters(files []staged) {
	bare := slices.DeleteFunc(slices.Clone(files), func(f staged) bool { return f.filter() == "" || c.settings.HasFilter(f.filter()) })
	if len(bare) > 0 {
		c.notice(fmt.Sprintf("the git filter %q is not set up in %s, so jobs get these files as git stores them: %s",
			bare[0].filter(), c.repo.Top, someFiles(where(bare, func(staged) bool { return true }))))
	}
}

// setFiltersUp prepares a new synced copy. It runs no filter of this computer's,
// except to decrypt the files that travelled encrypted. keyHolder may be nil.
func setFiltersUp(ctx context.Context, repo git.Repo, keyHolder *git.Repo, sent jobs.Filters) (git.Settings, error) {
	if keyHolder != nil {
		if err := lendFilters(ctx, *keyHolder, repo); err != nil {
			return nil, err
		}
	}
	settings, err := repo.Settings(ctx)
	if err != nil {
		return nil, err
	}
	unwanted := slices.DeleteFunc(settings.Filters(), func(name string) bool { return slices.Contains(sent.Encrypting, name) })
	if err := configure(ctx, repo, git.FiltersOff(unwanted...)); err != nil {
		return nil, err
	}
	var rules []string
	for _, name := range sent.Verbatim {
		rules = append(rules, git.Quote("/"+literalPattern(unquoteName(name)))+" -filter -text -ident !working-tree-encoding")
	}
	return settings, writeLines(filepath.Join(repo.GitDir, "info", "attributes"), rules...)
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

// tellOfEncrypted names the files that a synced copy cannot decrypt.
func tellOfEncrypted(ctx context.Context, repo git.Repo, settings git.Settings, sent jobs.Filters, notice func(string)) error {
	if len(sent.Encrypting) == 0 {
		return nil
	}
	files := mapNames(sent.Stored, unquoteName)
	attributes, err := repo.Attributes(ctx, files, "filter")
	files = slices.DeleteFunc(files, func(file string) bool {
		filter := attributes[file]["filter"]
		return settings.HasFilter(filter) || filter != "" && !slices.Contains(sent.Encrypting, filter)
	})
	if len(files) > 0 {
		notice(fmt.Sprintf("jobs get these files encrypted: %s. Unlock the computer's root, or send one decrypted after `%s` here",
			someFiles(files), sendCommand(files[0])))
	}
	return err
}

// gitsOwn are the names in a git folder that a filter's command may well hold,
// and that each worktree must have for itself.
var gitsOwn = []string{"HEAD", "index", "logs", "refs", "modules", "worktrees", "config", "info", "hooks", "objects", "description"}

var fileName = regexp.MustCompile(`[\w.-]+`)

// lendKeys links into gitDir what root's filters keep in its git folder, as
// git-crypt keeps its keys. They are known by being named in a filter's settings.
func lendKeys(settings git.Settings, root git.Layout, gitDir string) error {
	for _, filter := range settings.Filters() {
		for _, name := range fileName.FindAllString(settings.DescribeFilter(filter), -1) {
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

// checkOut fills a new worktree, with the root's filters. It fails if one of
// them fails there, since the job would then edit other text than the user's.
func (m *Manager) checkOut(ctx context.Context, r *run, repo git.Repo, commit string, notice func(string)) error {
	settings, err := repo.Settings(ctx)
	if err == nil {
		err = lendKeys(settings, r.Root, repo.GitDir)
	}
	if err == nil {
		workers := fmt.Sprint("checkout.workers=", min(runtime.NumCPU(), 4)) // git before 2.32 ignores it
		err = repo.Config(workers).Run(ctx, "read-tree", "--reset", "-u", commit)
	}
	if err == nil && commit == r.Base {
		differing := r.Seen.differing(repo.Top)
		repo.Git = repo.Strict(settings, settings.Filters()...)
		err = m.tryFilters(ctx, repo, differing)
		tellOfDiffering(differing, notice)
	}
	if failure := failedFilter(err); failure != "" {
		return jobs.Errorf(jobs.CodeInvalid, "%s. A worktree has no ignored files and another git folder: "+
			"give the filter's program and key by their absolute paths", failure)
	}
	return err
}

// tryFilters checks files out once more, aside. It reports only a filter's failure.
func (m *Manager) tryFilters(ctx context.Context, repo git.Repo, files []string) error {
	if len(files) == 0 {
		return nil
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	if _, err := repo.Render(ctx, dir, files); failedFilter(err) != "" {
		return err
	}
	return ctx.Err()
}
