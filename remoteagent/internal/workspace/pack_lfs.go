package workspace

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// LFS content is no git object, so it travels ahead of the pack. Each file is
// a line of this mark, its id and its size, and then its bytes.
const lfsMark = "LFS "

func lfsPath(gitDir, id string) string {
	return filepath.Join(gitDir, "lfs", "objects", id[:2], id[2:4], id)
}

// sendLFS writes the content of commit's LFS files that none of have shares.
func sendLFS(ctx context.Context, repo git.Repo, commit string, have []string, w io.Writer) error {
	if !exists(filepath.Join(repo.CommonDir, "lfs", "objects")) {
		return nil
	}
	empty, err := repo.Text(ctx, "mktree")
	if err != nil {
		return err
	}
	var fresh []git.Entry
	for i, other := range append(slices.Clone(have), empty) {
		changed, err := repo.Compare(ctx, other, commit)
		if err != nil {
			return err
		}
		blobs := map[string]bool{}
		for _, entry := range changed {
			blobs[entry.ID] = true
		}
		if i == 0 {
			fresh = changed
		}
		fresh = slices.DeleteFunc(fresh, func(entry git.Entry) bool { return !blobs[entry.ID] })
	}
	ids, err := lfsObjects(ctx, repo, fresh)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := sendLFSFile(lfsPath(repo.CommonDir, id), id, w); err != nil {
			return err
		}
	}
	return nil
}

// lfsObjects lists the content that the pointers among entries stand for.
func lfsObjects(ctx context.Context, repo git.Repo, entries []git.Entry) ([]string, error) {
	files := slices.DeleteFunc(slices.Clone(entries), func(entry git.Entry) bool { return !entry.IsFile() })
	texts, err := repo.Texts(ctx, files, maxLFSPointer, math.MaxInt64)
	var ids []string
	for _, text := range texts {
		if id := lfsObject(text); id != "" {
			ids = append(ids, id)
		}
	}
	return sorted(ids), err
}

func sendLFSFile(path, id string, w io.Writer) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil // it is only a pointer here too
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s%s %d\n", lfsMark, id, info.Size()); err != nil {
		return err
	}
	_, err = io.CopyN(w, file, info.Size())
	return err
}

// receiveLFS stores the LFS content at the front of in, once its hash is right.
func receiveLFS(in *bufio.Reader, gitDir, incoming string) error {
	for {
		if next, _ := in.Peek(len(lfsMark)); string(next) != lfsMark {
			return nil
		}
		line, err := in.ReadSlice('\n')
		var id string
		var size int64
		if err == nil {
			_, err = fmt.Sscanf(string(line), lfsMark+"%64s %d\n", &id, &size)
		}
		if err == nil {
			err = receiveLFSFile(io.LimitReader(in, size), id, gitDir, filepath.Join(incoming, "lfs"))
		}
		if err != nil {
			return fmt.Errorf("cannot receive a Git LFS file: %w", err)
		}
	}
}

func receiveLFSFile(content io.Reader, id, gitDir, temporary string) error {
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != id {
		return errors.New("its content does not match its id")
	}
	path := lfsPath(gitDir, id)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
