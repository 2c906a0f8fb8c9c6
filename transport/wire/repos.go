package wire

import (
	"context"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

const (
	methodCommitShared method = "commit-shared"
	methodDiff         method = "diff"
	methodSnapshot     method = "snapshot"
	methodHolds        method = "holds"
	methodPack         method = "pack"
	methodRestore      method = "restore"
	methodMerge        method = "merge"
	methodMarkFetched  method = "mark-fetched"
	methodPrune        method = "prune"
)

type repoParams struct {
	Root   string `json:"root,omitempty"`
	Run    string `json:"run,omitempty"`
	Base   string `json:"base,omitempty"`
	Commit string `json:"commit,omitempty"`
}

func (c *client) CommitShared(ctx context.Context, root, run string) (*jobs.Change, error) {
	return call[*jobs.Change](ctx, c, methodCommitShared, repoParams{Root: root, Run: run})
}

// Diff gives the same bytes each time, so after a cut it skips those written.
func (c *client) Diff(ctx context.Context, root, base, commit string, patch io.Writer) error {
	out := &resuming{w: patch}
	return c.persist(ctx, func(s *Session) error {
		out.skip = out.written
		_, err := s.exchange(ctx, methodDiff, repoParams{Root: root, Base: base, Commit: commit}, downloadTo(out))
		return err
	})
}

func (c *client) Snapshot(ctx context.Context, dir string) (jobs.Snapshot, error) {
	return call[jobs.Snapshot](ctx, c, methodSnapshot, dir)
}

func (c *client) Holds(ctx context.Context, probe jobs.Probe) ([]string, error) {
	return call[[]string](ctx, c, methodHolds, probe)
}

func (c *client) Pack(ctx context.Context, req jobs.Pack, pack io.Writer) error {
	_, err := c.once(ctx, methodPack, req, downloadTo(pack))
	return err
}

func (c *client) Restore(ctx context.Context, req jobs.Restore, pack io.Reader) (jobs.Restored, error) {
	return decodeReply[jobs.Restored](c.once(ctx, methodRestore, req, uploadFrom(pack)))
}

func (c *client) Merge(ctx context.Context, req jobs.Merge, pack io.Reader) (jobs.Merged, error) {
	return decodeReply[jobs.Merged](c.once(ctx, methodMerge, req, uploadFrom(pack)))
}

func (c *client) MarkFetched(ctx context.Context, run, commit string) error {
	_, err := c.ask(ctx, methodMarkFetched, repoParams{Run: run, Commit: commit})
	return err
}

func (c *client) Prune(ctx context.Context, req jobs.Prune) ([]jobs.Leftover, error) {
	return call[[]jobs.Leftover](ctx, c, methodPrune, req)
}

func dispatchRepos(in *incoming, name method, repos jobs.Repos) error {
	switch name {
	case methodCommitShared:
		return serve(in, func(ctx context.Context, p repoParams) (*jobs.Change, error) {
			return repos.CommitShared(ctx, p.Root, p.Run)
		})
	case methodDiff:
		return perform(in, func(ctx context.Context, p repoParams) error {
			return repos.Diff(ctx, p.Root, p.Base, p.Commit, dataWriter{in.stream})
		})
	case methodSnapshot:
		return serve(in, repos.Snapshot)
	case methodHolds:
		return serve(in, repos.Holds)
	case methodPack:
		return perform(in, func(ctx context.Context, req jobs.Pack) error { return repos.Pack(ctx, req, dataWriter{in.stream}) })
	case methodRestore:
		return serveUpload(in, repos.Restore)
	case methodMerge:
		return serveUpload(in, repos.Merge)
	case methodMarkFetched:
		return perform(in, func(ctx context.Context, p repoParams) error { return repos.MarkFetched(ctx, p.Run, p.Commit) })
	case methodPrune:
		return serve(in, repos.Prune)
	}
	return jobs.Errorf(jobs.CodeInvalid, "this agent does not know the method %q", name)
}
