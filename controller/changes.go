package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/move"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// chosen is the change that a ChangeRef names, and where it lies.
type chosen struct {
	site   *site
	run    store.Run
	change jobs.Change
	view   api.Change
}

func (c *controller) chooseChange(peer *rpc.Peer, ref api.ChangeRef) (ch chosen, err error) {
	if ch.run, err = c.storedRun(peer, ref.RunRef); err != nil {
		return ch, err
	}
	all, err := c.store.Jobs(ch.run.ID)
	if err != nil {
		return ch, err
	}
	all = slices.DeleteFunc(all, func(j store.Job) bool { return j.Role != api.Work || j.Result == nil || j.Result.Change == nil })
	ch.view = api.Change{Run: ch.run.ID, Verification: api.Unverified}
	if ref.Job == "" && ch.run.Change != nil {
		ch.change = *ch.run.Change
		// It has the verdict of the last job, if nothing was written after that.
		for _, job := range all {
			if job.Result.Change.Commit == ch.change.Commit && job.Verification != "" {
				ch.view.Verification = job.Verification
			}
		}
	} else {
		job, err := chooseJob(ch.run, all, ref.Job)
		if err != nil {
			return ch, err
		}
		if ch.change, ch.view.Job = *job.Result.Change, job.ID; job.Verification != "" {
			ch.view.Verification = job.Verification
		}
	}
	ch.view.Branch, ch.view.Base, ch.view.Commit, ch.view.Stat = ch.change.Branch, ch.change.Base, ch.change.Commit, ch.change.Stat
	ch.site, err = c.siteOf(peer, ch.run.ID, ch.run.Target)
	return ch, err
}

// chooseJob picks among a run's write jobs: the one named, else the one that
// passed, else the only one that completed.
func chooseJob(run store.Run, writers []store.Job, name string) (store.Job, error) {
	keep := func(match func(store.Job) bool) []store.Job {
		return slices.DeleteFunc(slices.Clone(writers), func(j store.Job) bool { return !match(j) })
	}
	var found []store.Job
	if name != "" {
		found = keep(func(j store.Job) bool { return strings.HasPrefix(j.ID, "job_"+strings.TrimPrefix(name, "job_")) })
	} else if found = keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Verification == api.Passed }); len(found) == 0 {
		found = keep(func(j store.Job) bool { return j.Current(run.Epoch) && j.Status == jobs.Completed })
	}
	switch {
	case len(found) == 1 && (name != "" || run.Status != api.Running):
		return found[0], nil
	case run.Status == api.Running && name == "":
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "run %s is still running: wait for it with `packetflow workflows attach %[1]s`, or name a job with --job", run.ID)
	case len(writers) == 0:
		return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "run %s has no change: none of its jobs wrote in a worktree", run.ID)
	case len(found) == 0:
		found = writers
	}
	var choices []string
	for _, j := range found[:min(len(found), 16)] {
		state := string(j.Status)
		if j.Verification != "" {
			state += ", check " + string(j.Verification)
		}
		choices = append(choices, "\n  "+j.ID+"  "+j.Label+" ("+state+")")
	}
	return store.Job{}, jobs.Errorf(jobs.CodeInvalid, "choose one of the write jobs of run %s with --job:%s", run.ID, strings.Join(choices, ""))
}

// chunks adapts a stream of items to an io.Writer.
type chunks func([]byte) error

func (send chunks) Write(p []byte) (int, error) { return len(p), send(p) }

func (c *controller) diff(ctx context.Context, peer *rpc.Peer, ref api.ChangeRef, send func([]byte) error) (api.Change, error) {
	ch, err := c.chooseChange(peer, ref)
	if err != nil {
		return api.Change{}, err
	}
	return ch.view, ch.site.reach(ctx, 0, func(ctx context.Context) error {
		return move.Diff(ctx, ch.site.link.Host(), ch.run.Root, ch.change, chunks(send))
	})
}

func (c *controller) apply(ctx context.Context, peer *rpc.Peer, ref api.ChangeRef) (api.Applied, error) {
	ch, err := c.chooseChange(peer, ref)
	if err != nil {
		return api.Applied{}, err
	}
	var applied move.Applied
	err = c.between(ctx, ch.site, func(ctx context.Context, here, there jobs.Host) (err error) {
		applied, err = move.Apply(ctx, here, there, move.ApplyRequest{
			Dir: ch.site.project, Root: ch.run.Root, Run: ch.run.ID, Job: ch.view.Job, Change: ch.change,
		})
		return err
	})
	for _, notice := range applied.Notices {
		peer.Notice(notice)
	}
	return api.Applied{Change: ch.view, LocalBranch: applied.Branch, Files: append([]string{}, applied.Files...), Conflict: applied.Conflict}, err
}

// between moves work between this machine and the site's computer.
func (c *controller) between(ctx context.Context, s *site, work func(ctx context.Context, here, there jobs.Host) error) error {
	here := c.here(s).link
	return s.reach(ctx, 0, func(ctx context.Context) error {
		if err := here.Connect(ctx, s.login); err != nil {
			return err
		}
		return work(ctx, here.Host(), s.link.Host())
	})
}

func (c *controller) prune(ctx context.Context, peer *rpc.Peer, req api.Prune) (leftovers []jobs.Leftover, err error) {
	s, err := c.site(peer, req.Computer)
	if err != nil {
		return nil, err
	}
	// In this order, a run that is stored meanwhile is in one list or the other.
	request := move.PruneRequest{Remove: req.Remove, Force: req.Force, Keep: c.starting.keys()}
	unfinished, err := c.store.Recent("", 0, func(run api.RunSummary) bool { return run.Status == api.Running || run.Status == api.Paused })
	if err != nil {
		return nil, err
	}
	for _, run := range unfinished {
		rec, err := c.store.Run(run.ID)
		if err != nil {
			return nil, err
		}
		if request.Keep = append(request.Keep, run.ID); rec.Reuse != "" {
			request.Keep = append(request.Keep, rec.Reuse)
		}
	}
	err = s.reach(ctx, 0, func(ctx context.Context) (err error) {
		leftovers, err = move.Prune(ctx, s.link.Host(), request)
		return err
	})
	return append([]jobs.Leftover{}, leftovers...), errors.Join(err, c.notePruned(leftovers))
}

// notePruned keeps a resume or a reuse from trusting edits that have gone.
func (c *controller) notePruned(leftovers []jobs.Leftover) error {
	var b store.Batch
	seen := map[string]bool{}
	for _, left := range leftovers {
		if !left.Removed || seen[left.Run] {
			continue
		}
		seen[left.Run] = true
		// The computer may also hold the runs of another controller.
		if rec, err := c.store.Run(left.Run); err == nil && rec.Status != api.Running {
			rec.Pruned = true
			b.Run(&rec)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return c.store.Write(&b)()
}
