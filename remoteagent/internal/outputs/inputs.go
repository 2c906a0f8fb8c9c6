package outputs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/jobs"
)

// viewsName is the folder of a run's views. A view is one $PACKETFLOW_IN. It is made
// of hard links, which take no room, and which find and cp take for ordinary files.
const viewsName = ".in"

func (s Store) view(run, name string) (Folder, error) {
	_, err := s.Of(run, name)
	return Folder{filepath.Join(s.dir, run, viewsName, name)}, err
}

// Shared returns the view that all jobs with these inputs read, and makes it if it is
// not there. It leaves out in.Judged. Nil gives an empty folder.
func (s Store) Shared(ctx context.Context, in *jobs.Inputs) (Folder, error) {
	if in == nil || in.Key == "" {
		none := Folder{filepath.Join(s.dir, ".none")}
		if none.Exists() {
			return none, nil
		}
		return none, makeFolder(none.Dir)
	}
	view, err := s.view(in.Run, in.Key)
	if err != nil || view.Exists() {
		return view, err
	}
	if len(in.List) == 0 {
		return view, gone("run " + in.Run)
	}
	// Agents on other nodes may be making it too, so it gets its name only when it is whole.
	draft := Folder{view.Dir + "." + rand.Text()}
	defer os.RemoveAll(draft.Dir)
	if err := s.fill(ctx, draft, in.List); err != nil {
		return view, err
	}
	if err := os.Rename(draft.Dir, view.Dir); err != nil && !view.Exists() {
		return view, err
	}
	return view, nil
}

// Private makes a view for one job, of a shared one and more outputs. DropPrivate removes it.
func (s Store) Private(ctx context.Context, run, job string, shared Folder, more []jobs.Input) (Folder, error) {
	view, err := s.view(run, job)
	if err == nil {
		err = s.fill(ctx, view, more)
	}
	if err == nil {
		err = shared.linkInto(ctx, view.Dir)
	}
	return view, err
}

// DropPrivate removes a job's own view, if it has one.
func (s Store) DropPrivate(run, job string) {
	if view, err := s.view(run, job); err == nil {
		_ = os.RemoveAll(view.Dir) // or else prune does
	}
}

func gone(whose string) error {
	return jobs.Errorf(jobs.CodeInvalid,
		"this job reads the outputs of %s, which were pruned or removed from the computer: %s to make them again",
		whose, jobs.AdviseNewRun)
}

func (s Store) fill(ctx context.Context, view Folder, inputs []jobs.Input) error {
	for _, input := range inputs {
		from, err := s.Of(input.Run, input.Job)
		switch {
		case err != nil:
			return err
		case !filepath.IsLocal(input.Path):
			return jobs.Errorf(jobs.CodeInvalid, "%q is no place for a job's outputs", input.Path)
		case !from.Exists():
			return gone("job " + input.Job)
		}
		if err := from.linkInto(ctx, filepath.Join(view.Dir, input.Path)); err != nil {
			return fmt.Errorf("lay out the outputs of job %s: %w", input.Job, err)
		}
	}
	return nil
}

// linkInto gives all that is in the folder a second name below dir.
func (f Folder) linkInto(ctx context.Context, dir string) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	_, err := f.Walk(func(e Entry) (err error) {
		to := filepath.Join(dir, e.Path)
		switch {
		case e.Info.IsDir():
			err = makeFolder(to)
		case e.Link != "" && (e.Skip == "" || filepath.IsAbs(e.Link)):
			err = os.Symlink(e.Link, to)
		case e.Skip == "" && os.Link(filepath.Join(f.Dir, e.Path), to) != nil: // the file system may have no hard links
			err = f.copyFile(ctx, e, os.OpenFile, to)
		}
		return cmp.Or(err, context.Cause(ctx))
	})
	return err
}

// copyFile copies a regular file to a name that create makes new.
func (f Folder) copyFile(ctx context.Context, e Entry, create func(string, int, os.FileMode) (*os.File, error), to string) error {
	const chunk = 64 << 20 // so that a cancel need not wait for a whole checkpoint
	source, err := f.openFile(e)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := create(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Info.Mode().Perm())
	if err != nil {
		return err
	}
	for err == nil {
		_, err = io.CopyN(target, source, chunk)
		err = cmp.Or(context.Cause(ctx), err)
	}
	if errors.Is(err, io.EOF) {
		err = os.Chtimes(target.Name(), e.Info.ModTime(), e.Info.ModTime()) // a program may take the newest checkpoint
	}
	err = errors.Join(err, target.Close())
	if err != nil {
		_ = os.Remove(target.Name()) // a part must not pass for the whole
	}
	return err
}
