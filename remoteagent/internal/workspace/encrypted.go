package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// People encrypt files in git to keep them off other machines. A sync sends
// such a file as git stores it, and only a computer that has the key reads it.

// encryptors are words in the names or commands of filters that keep secrets.
var encryptors = lazy.Regexp(`(?i)crypt|secret|sops|strongbox|vault|gpg|openssl|\br?age\b`)

// encrypting lists the filters whose files must not leave the machine decrypted.
func encrypting(s git.Settings) []string {
	return slices.DeleteFunc(s.Filters(), func(name string) bool { return !encryptors().MatchString(s.DescribeFilter(name)) })
}

// checkOutDecrypted fills a synced copy through the computer's own filters, if
// it has encrypted files. Unless that decrypts them all, it reports false and
// leaves the copy for another checkout.
func (m *Manager) checkOutDecrypted(ctx context.Context, repo git.Repo, req jobs.Restore) bool {
	sent := req.Snapshot.Filters
	if len(sent.Encrypted) == 0 {
		return false
	}
	if root, ok := m.cloneOf(ctx, req); ok && lendFilters(ctx, root, repo) != nil {
		return false
	}
	settings, err := turnFiltersOff(ctx, repo, sent.Encrypting)
	if err != nil || !slices.ContainsFunc(sent.Encrypting, settings.HasFilter) {
		return false
	}
	repo.Git = repo.Strict(settings, sent.Encrypting...)
	if checkOutWhole(ctx, repo, req.Snapshot) == nil && isDecrypted(ctx, repo, mapNames(sent.Encrypted, unquoteName)) {
		return true
	}
	_ = os.Remove(filepath.Join(repo.GitDir, "index")) // without it git writes every file anew
	return false
}

// cloneOf returns the computer's root, if that is a clone of the snapshot's project.
func (m *Manager) cloneOf(ctx context.Context, req jobs.Restore) (git.Repo, bool) {
	if req.Root == "" {
		return git.Repo{}, false
	}
	clone, err := git.Find(ctx, m.env(), m.absolute(req.Root))
	if err != nil {
		return clone, false
	}
	shared, _ := clone.Present(ctx, req.Snapshot.Origins)
	return clone, len(shared) > 0
}

// isDecrypted reports whether each of the files differs from what git stores.
// Some filters pass a file through, with no error, when they lack its key.
func isDecrypted(ctx context.Context, repo git.Repo, files []string) bool {
	index, err := repo.Index(ctx)
	wanted := setOf(files)
	var entries []git.Entry
	for _, entry := range index {
		if wanted[entry.Path] {
			entries = append(entries, entry.Entry)
		}
	}
	differing, _ := asOnDisk(ctx, repo, entries, false) // after a fault there are none
	return err == nil && len(differing) == len(files)
}

func tellOfEncrypted(sent jobs.Filters, notice func(string)) {
	if files := mapNames(sent.Encrypted, unquoteName); len(files) > 0 {
		notice(fmt.Sprintf("jobs get these files encrypted: %s. Unlock the computer's root with the same key, "+
			"or run `%s` here to send one decrypted", someFiles(files), sendCommand(files[0])))
	}
}
