package workspace

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	var blobs, small strings.Builder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Mode, "100") {
			blobs.WriteString(entry.ID + "\n")
		}
	}
	sizes, err := repo.Feed(ctx, blobs.String(), "cat-file", "--batch-check=%(objectsize) %(objectname)")
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(sizes, "\n") {
		text, id, _ := strings.Cut(line, " ")
		if size, err := strconv.Atoi(text); err == nil && size <= maxLFSPointer {
			small.WriteString(id + "\n")
		}
	}
	rest, err := repo.Feed(ctx, small.String(), "cat-file", "--batch=%(objectsize)")
	var ids []string
	for rest != "" {
		text, body, _ := strings.Cut(rest, "\n")
		size, _ := strconv.Atoi(text)
		if id := lfsObject(body[:min(size, len(body))]); id != "" {
			ids = append(ids, id)
		}
		rest = body[min(size+1, len(body)):]
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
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
