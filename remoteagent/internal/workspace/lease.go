package workspace

import (
	"context"
	"os"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Lease is one job's hold on its folder. Close it however the job ends.
type Lease struct {
	Place task.Place
	// Setup, if set, is a shell command to run in SetupPlace before the job's
	// driver. Call SetupDone when it has succeeded: other jobs that need the
	// same folder wait for that, and after a Close without it one tries again.
	Setup string
	// SetupPlace is writable even for a job that only reads, since that job
	// may be the first in a shared worktree or a synced copy.
	SetupPlace task.Place
	// News is what the job's model must be told of its folder, in whole sentences.
	News []string

	setupDone func(context.Context) error
	finish    func(context.Context) (*jobs.Change, error)
	releases  []func()
}

// SetupDone records that Setup has succeeded.
func (l *Lease) SetupDone(ctx context.Context) error {
	if l.setupDone == nil {
		return nil
	}
	return l.setupDone(ctx)
}

// Close commits the job's work, if its mode has any, and lets go of the
// folder. It does so even when ctx has ended.
func (l *Lease) Close(ctx context.Context) (*jobs.Change, error) {
	defer l.release()
	finish := l.finish
	l.finish = nil
	if finish == nil {
		return nil, nil
	}
	return finish(context.WithoutCancel(ctx))
}

func (l *Lease) release() {
	for _, release := range slices.Backward(l.releases) {
		release()
	}
}

// opening is one call of Open.
type opening struct {
	*Manager
	spec   jobs.Spec
	notice func(string)
	lease  *Lease
}

// Open prepares the folder that a job works in. notice hears of whatever
// falls short there, until the lease is closed.
func (m *Manager) Open(ctx context.Context, spec jobs.Spec, notice func(string)) (*Lease, error) {
	if notice == nil {
		notice = func(string) {}
	}
	o := &opening{Manager: m, spec: spec, notice: notice, lease: &Lease{}}
	o.lease.releases = append(o.lease.releases, m.use(safeName(spec.Run)))
	err := o.open(ctx)
	if err == nil {
		err = o.expectOutputs()
	}
	if err != nil {
		o.lease.release()
		return nil, err
	}
	o.lendGit(ctx)
	return o.lease, nil
}

func (o *opening) open(ctx context.Context) error {
	var open func(context.Context, *run) error
	switch mode := o.spec.Workspace.Mode; mode {
	case jobs.ModeRead, jobs.ModeCheckout, "":
		if o.spec.Workspace.Start == nil {
			return o.openExisting(ctx)
		}
		open = o.openCopy
	case jobs.ModeWorktree:
		open = o.openWorktree
	case jobs.ModeCopy:
		open = o.openCopy
	case jobs.ModeSharedRead, jobs.ModeSharedAt, jobs.ModeSharedWrite, jobs.ModeSharedTurn:
		open = o.openShared
	default:
		return jobs.Errorf(jobs.CodeInvalid, "this agent does not know the workspace mode %q", mode)
	}
	commits := []string{o.spec.Workspace.From}
	if earlier := o.spec.Continues; earlier != nil {
		commits = append(commits, earlier.Base, earlier.Commit)
	}
	if start := o.spec.Workspace.Start; start != nil {
		if err := git.CheckIDs(start.Base, start.Commit); err != nil {
			return err
		}
	}
	if err := git.CheckIDs(slices.DeleteFunc(commits, func(id string) bool { return id == "" })...); err != nil {
		return err
	}
	r, err := o.pinned(ctx)
	if err == nil {
		err = o.carryStart(ctx, r)
	}
	if err != nil {
		return err
	}
	return open(ctx, r)
}

// pinned returns the record of the job's run.
func (o *opening) pinned(ctx context.Context) (*run, error) {
	name := safeName(o.spec.Run)
	if earlier := o.spec.Workspace.BaseOf; earlier != "" {
		if err := o.takeUp(ctx, safeName(earlier), o.spec.Workspace.Root); err != nil {
			return nil, err
		}
		if _, err := o.pinLike(ctx, name, safeName(earlier)); err != nil {
			return nil, err
		}
	}
	return o.pin(ctx, name, o.spec.Workspace.Root, o.notice)
}

// openExisting leases the root, or other jobs' worktrees.
func (o *opening) openExisting(ctx context.Context) error {
	if t := o.treeAt(o.spec.Workspace.Root); t != nil && t.Name != syncedName && t.Run == safeName(o.spec.Run) {
		// Only the run's record tells a prune that this later copy is in use.
		if _, err := o.pinned(ctx); err != nil {
			return err
		}
	}
	dirs := []string{o.spec.Workspace.Root}
	if o.spec.Workspace.Mode != jobs.ModeCheckout && len(o.spec.Workspace.Dirs) > 0 {
		dirs = slices.Clone(o.spec.Workspace.Dirs)
	}
	for i, commit := range o.spec.Workspace.Commits[:min(len(o.spec.Workspace.Commits), len(dirs))] {
		dir, err := o.asJudged(ctx, dirs[i], commit, i)
		if err != nil {
			return err
		}
		dirs[i] = dir
	}
	place := task.Place{Dir: dirs[0], Roots: slices.Clone(dirs), Writable: o.spec.Workspace.Mode.Writes()}
	for i, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return jobs.Errorf(jobs.CodeInvalid, "there is no folder %s on this computer: it was moved, or pruned", dir)
		}
		t := o.treeAt(dir)
		if t == nil {
			continue
		}
		o.lease.releases = append(o.lease.releases, o.use(t.Run))
		place.Linked = append(place.Linked, t.Linked...)
		if i > 0 {
			continue
		}
		place.Env = o.treeEnv(t)
		if dir == t.Top {
			place.Dir = t.Dir()
		}
		if isSynced(t.Name) && t.Setup != "" && o.runsCommands() {
			if err := o.joinSetup(ctx, t); err != nil {
				return err
			}
		}
	}
	o.lease.Place = place
	return nil
}

// runsCommands reports whether the job could gain from a project's setup.
func (o *opening) runsCommands() bool {
	allowed := o.spec.Permissions.Shell == jobs.Allow || o.spec.Permissions.Shell == jobs.Ask
	return allowed && (o.spec.Driver != jobs.DriverModel || o.spec.Tools == nil || slices.Contains(o.spec.Tools, jobs.ToolShell))
}

// joinSetup hands this job the setup of a folder that jobs share, or waits
// until the job that has it is done.
func (o *opening) joinSetup(ctx context.Context, t *tree) error {
	unlock, err := o.lock(ctx, t.Top)
	if err != nil {
		return err
	}
	t, err = o.loadTree(t.Run, t.Name) // the holder of the lock may have finished the setup
	if err != nil || t == nil || t.Setup == "" {
		unlock()
		return err
	}
	o.assignSetup(t, unlock)
	return nil
}

// assignSetup gives the job t's setup, and calls unlock when that is over.
func (o *opening) assignSetup(t *tree, unlock func()) {
	if t.Setup == "" {
		unlock()
		return
	}
	o.lease.releases = append(o.lease.releases, unlock)
	o.lease.Setup = t.Setup
	o.lease.SetupPlace = o.place(t, true)
	o.lease.setupDone = func(ctx context.Context) error {
		defer unlock()
		// What setup made stays out of the commit even if the job rewrites
		// the ignore rules.
		ignored, err := o.repo(t).Ignored(ctx)
		if err != nil {
			return err
		}
		t.Setup = ""
		t.Foreign = append(t.Foreign, ignored...)
		return o.storeTree(t)
	}
}

func (o *opening) place(t *tree, writable bool) task.Place {
	return task.Place{Dir: t.Dir(), Roots: []string{t.Top}, Linked: t.Linked, Writable: writable, Env: o.treeEnv(t)}
}

func (o *opening) openWorktree(ctx context.Context, r *run) error {
	var t *tree
	var err error
	if earlier := o.spec.Continues; earlier != nil {
		t, err = o.openSuccessor(ctx, r, *earlier)
		if err == nil {
			err = o.catchUp(ctx, r, t)
		}
	} else {
		name := safeName(o.spec.ID)
		t, err = o.addTree(ctx, r, name, branchPrefix(r.Name)+name, o.startCommit(r), o.notice)
	}
	start := o.spec.Workspace.Start
	fresh := err == nil && start != nil && t.Start == ""
	if fresh {
		err = o.buildOn(t, *start)
	}
	if err != nil {
		return err
	}
	t.expectCheck(o.spec.Check)
	o.lease.Place = o.place(t, true)
	o.assignSetup(t, func() {})
	o.lease.finish = func(ctx context.Context) (*jobs.Change, error) {
		return o.finish(ctx, r, t, o.message(), t.Branch, o.notice)
	}
	if fresh {
		return o.supply(ctx, t)
	}
	return nil
}

func (o *opening) openCopy(ctx context.Context, r *run) error {
	t, err := o.addTree(ctx, r, safeName(o.spec.ID), "", o.startCommit(r), o.notice)
	if err != nil {
		return err
	}
	o.lease.Place = o.place(t, o.spec.Workspace.Mode.Writes())
	if o.spec.Workspace.Start == nil || o.runsCommands() {
		o.assignSetup(t, func() {})
	}
	o.lease.finish = func(ctx context.Context) (*jobs.Change, error) {
		if err := o.removeTree(ctx, t); err != nil {
			o.notice("the throwaway copy stays until `workflows prune`: " + err.Error())
		}
		return nil, nil
	}
	return o.supply(ctx, t)
}
