package host

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/loop"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
)

const (
	maxRead  = 4 << 20
	maxNames = 10_000
)

// Inspect implements jobs.Inspector. Its parts run side by side.
func (h *Host) Inspect(ctx context.Context, query jobs.Query) (report jobs.Report, err error) {
	if query.Root != "" {
		if report.Root, err = resolveRoot(query.Root); err != nil {
			return report, err
		}
	}
	vars, err := h.env.resolve(ctx, query.Env)
	if err != nil {
		return report, err
	}
	var parts sync.WaitGroup
	var unreadable error
	if report.Root != "" {
		parts.Go(func() {
			report.Repo, unreadable = h.Describe(ctx, report.Root)
			if query.Hidden && report.Repo != nil && !report.Repo.Dirty {
				report.Repo.Dirty = h.HidesEdits(ctx, report.Root)
			}
		})
	}
	parts.Go(func() { report.Lacks = h.lacks(ctx, vars, len(query.Env.Base) == 0) })
	report.Missing = slices.DeleteFunc(slices.Clone(query.Programs), vars.Has)
	report.Models = make([]*jobs.Error, len(query.Models))
	for i, m := range query.Models {
		parts.Go(func() {
			d, err := driverFor(m.Driver)
			if d.check != nil {
				err = d.check(ctx, m.Model, vars.Get)
			} else if err == nil {
				err = h.checkAgent(ctx, m, vars, query.Env.Hide)
			}
			report.Models[i] = jobs.AsError(err)
		})
	}
	if query.Ollama {
		parts.Go(func() { report.Ollama = loop.Ollama(ctx, vars.Get) })
	}
	if query.Server != nil {
		parts.Go(func() {
			server, err := loop.Survey(ctx, *query.Server, vars.Get)
			report.Server, report.ServerFault = server, jobs.AsError(err)
		})
	}
	if query.Logout && !query.Health {
		parts.Go(func() { report.Health = []jobs.Check{checkLogout(ctx, vars)} })
	}
	if query.Health {
		parts.Go(func() { report.Health = h.health(ctx, vars, len(query.Env.Base) == 0, report.Root) })
	}
	if query.GPUs {
		parts.Go(func() { report.GPUs, err = h.GPUs(ctx, query.Env) })
	}
	parts.Wait()
	if unreadable != nil { // which stops no job that only reads
		report.Repo, report.Lacks.Repo = nil, unreadable.Error()
	}
	return report, cmp.Or(context.Cause(ctx), err)
}

// lacks finds what the computer cannot do for jobs with these variables.
func (h *Host) lacks(ctx context.Context, vars environ.Vars, usesLogin bool) (lacks jobs.Lacks) {
	if _, err := workspace.GitVersion(ctx, vars.List()); err != nil {
		lacks.Git = err.Error()
	}
	if err := h.whyUnconfined(vars); err != nil {
		lacks.Sandbox = err.Error()
	} else if sandbox.StopsMoves() {
		lacks.Moves = sandbox.NoMoves
	}
	if usesLogin && h.env.login.Problem != nil { // the variables came from it, so it has been captured
		lacks.Login = h.env.login.Problem.Error()
	}
	return lacks
}

// Read implements jobs.Inspector. The path may be relative to the home folder.
func (h *Host) Read(_ context.Context, path string) (jobs.File, error) {
	path = expandHome(path)
	// Without O_NONBLOCK, opening a named pipe would wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return jobs.File{}, jobs.Errorf(jobs.CodeNotFound, "%s does not exist on the computer", path)
	}
	if err != nil {
		return jobs.File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return jobs.File{}, err
	case info.IsDir():
		return readDir(file)
	case !info.Mode().IsRegular():
		return jobs.File{}, jobs.Errorf(jobs.CodeInvalid, "%s is neither a file nor a folder", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxRead+1))
	if len(data) > maxRead {
		return jobs.File{}, jobs.Errorf(jobs.CodeInvalid, "%s is over the limit of %d MiB", path, maxRead>>20)
	}
	return jobs.File{Data: data}, err
}

func readDir(dir *os.File) (jobs.File, error) {
	names, err := dir.Readdirnames(maxNames + 1)
	if err != nil && err != io.EOF {
		return jobs.File{}, err
	}
	if len(names) > maxNames {
		return jobs.File{}, jobs.Errorf(jobs.CodeInvalid, "%s is over the limit of %d entries", dir.Name(), maxNames)
	}
	slices.Sort(names)
	return jobs.File{Dir: true, Names: names}, nil
}
