package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// lfsFiles lists the files in the index that Git LFS manages.
func lfsFiles(ctx context.Context, repo git.Repo) []string {
	attributes, _ := os.ReadFile(filepath.Join(repo.Top, ".gitattributes"))
	if !bytes.Contains(attributes, []byte("filter=lfs")) && !exists(filepath.Join(repo.CommonDir, "lfs")) {
		return nil
	}
	files, _ := repo.Env("GIT_LITERAL_PATHSPECS=0").List(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	return files
}

// lfsObject returns the id in an LFS pointer, or "" for any other content.
func lfsObject(content string) string {
	if !strings.HasPrefix(content, "version https://git-lfs.github.com/spec/v1\n") {
		return ""
	}
	_, rest, _ := strings.Cut(content, "\noid sha256:")
	id, _, _ := strings.Cut(rest, "\n")
	if len(id) != 64 || git.CheckIDs(id) != nil {
		return ""
	}
	return id
}

const maxLFSPointer = 1024

func isLFSPointer(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxLFSPointer {
		return false
	}
	content, _ := os.ReadFile(path)
	return lfsObject(string(content)) != ""
}

// fillLFS replaces a fresh checkout's LFS pointers with the content that the
// computer has. It downloads nothing, and is judged by the pointers left.
func fillLFS(ctx context.Context, repo git.Repo, notice func(string)) {
	files := lfsFiles(ctx, repo)
	if len(files) == 0 {
		return
	}
	advice := "install git-lfs on the computer"
	if repo.Has("git-lfs") {
		advice = "run `git lfs install` and `git lfs pull` in the computer's root"
		_ = repo.Run(ctx, "lfs", "checkout")
	}
	// Git passes a file as new as its index through the LFS filter on every
	// status, and the filter writes where the sandbox forbids it.
	earlier := time.Now().Add(-2 * time.Second)
	var pointers []string
	for _, file := range files {
		path := filepath.Join(repo.Top, file)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			_ = os.Chtimes(path, earlier, earlier)
		}
		if isLFSPointer(path) {
			pointers = append(pointers, file)
		}
	}
	_ = repo.Run(ctx, "update-index", "-q", "--refresh")
	if len(pointers) > 0 {
		notice("these files hold only their Git LFS pointer: " + some(pointers) + "; " + advice)
	}
}
