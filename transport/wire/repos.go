package wire

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

const methodCommitShared method = "commit-shared"

type runParams struct {
	Root string `json:"root"`
	Run  string `json:"run"`
}

func (c *client) CommitShared(ctx context.Context, root, run string) (*jobs.Change, error) {
	return call[*jobs.Change](ctx, c, methodCommitShared, runParams{Root: root, Run: run})
}

func dispatchRepos(in *incoming, name method, repos jobs.Repos) error {
	switch name {
	case methodCommitShared:
		return serve(in, func(ctx context.Context, p runParams) (*jobs.Change, error) {
			return repos.CommitShared(ctx, p.Root, p.Run)
		})
	}
	return jobs.Errorf(jobs.CodeInvalid, "this agent does not know the method %q", name)
}
