package workspace

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/jobs"
)

var (
	checkouts = flag.Int("checkouts", 20, "how many random checkouts TestRandomCheckouts makes")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first of them")
)

// The parts of a random name. Its ending chooses its attributes.
var (
	someFolders = []string{"", "", "d/", "d/e é/", "-x\xe9/"}
	someStems   = []string{
		"f", "a b", "-n", "é", "caf\xe9", "new\nline", "tab\t", `"q"`, `back\slash`, "*", ":(top)", "it's", "[x]", "#", "cr\r",
	}
	someEndings = []string{"", "", ".ipynb", ".rot", ".dos", ".auto", " "}
)

const randomAttributes = filtersUsed + `printf '*.dos eol=crlf\n*.auto text=auto\n' >>.gitattributes;`

// What a user may have done to the committed file $f.
var committedStates = []string{
	`:`,
	`echo unstaged >>"$f"`,
	`echo staged >>"$f"; git add "$f"`,
	`echo staged >>"$f"; git add "$f"; echo unstaged >>"$f"`,
	`echo OUTPUT >>"$f"`,
	`printf 'mixed\r\n' >>"$f"`,
	`rm "$f"`,
	`git rm -q "$f"`,
	`git rm -q --cached "$f"`,
	`git mv "$f" "$moved"`,
	`mv "$f" "$moved"`,
	`chmod +x "$f"`,
	`chmod 600 "$f"`,
	`rm "$f"; ln -s nowhere "$f"`,
	`rm "$f"; mkdir "$f"; seq 9 >"$f/inner"`,
	`git update-index --assume-unchanged "$f"; echo hidden >>"$f"`,
	`git update-index --assume-unchanged "$f"; rm "$f"`,
	`git update-index --skip-worktree "$f"; echo hidden >>"$f"`,
	`git update-index --skip-worktree "$f"; rm "$f"`,
	`id=$(git hash-object -w "$f"); git rm -q --cached "$f"
		printf '100644 %s %d\t%s\0' $id 2 "${f#./}" $id 3 "${f#./}" | git update-index -z --index-info`,
}

// What a user may have done to the new file $f.
var newStates = []string{
	`:`,
	`echo OUTPUT >>"$f"`,
	`git add "$f"`,
	`git add -N "$f"`,
	`mv "$f" "$f.ignored"`,
	`mv "$f" "$f.ignored"; git add -f "$f.ignored"`,
	`mv "$f" "$f.pem"`,
	`rm "$f"; ln -s .. "$f"`,
	`rm "$f"; git init -q "$f"; echo inner >"$f/inner"`,
	`rm "$f"; git init -q "$f"; cd "$f"; echo inner >inner; git add .; git commit -qm inner; echo edit >>inner`,
}

// file is all that a user would notice of a file or a link.
type file struct {
	mode fs.FileMode
	text string
}

// asGitHasIt drops the permissions that git does not record.
func (f file) asGitHasIt() file { return file{f.mode & (fs.ModeType | 0o100), f.text} }

func readFiles(t *testing.T, top string) map[string]file {
	files := map[string]file{}
	must(t, filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.IsDir():
			return nil
		}
		info, err := entry.Info()
		must(t, err)
		if target, err := os.Readlink(name); err == nil {
			files[name[len(top)+1:]] = file{fs.ModeSymlink, target}
			return nil
		}
		data, err := os.ReadFile(name)
		files[name[len(top)+1:]] = file{info.Mode(), string(data)}
		return err
	}))
	return files
}

// trial is one random checkout, and what happens to it.
type trial struct {
	*testing.T
	random *rand.Rand
	here   *computer
	dir    string
	names  int
}

func pick[T any](r *trial, from []T) T { return from[r.random.IntN(len(from))] }

func (r *trial) newName(ending string) string {
	r.names++
	return fmt.Sprint(pick(r, someFolders), pick(r, someStems), r.names, ending)
}

// on is a script that runs another with $f and $moved set, and their folders made.
func (r *trial) on(name, moved, script string) string {
	r.Logf("f=%q moved=%q: %q", name, moved, script)
	quote := func(name string) string { return shellquote.Literal("./" + name) }
	return fmt.Sprintf("(f=%s moved=%s; mkdir -p \"${f%%/*}\" \"${moved%%/*}\"; %s)\n", quote(name), quote(moved), script)
}

func (r *trial) makeCheckout() {
	var commit, edits, conflicts string
	for i := range 10 {
		ending := pick(r, someEndings)
		name := r.newName(ending)
		write := r.on(name, "", fmt.Sprintf(`seq -f 'line %%g of file %d' 9 >"$f"`, i))
		switch state := pick(r, committedStates); {
		case i >= 6:
			edits += write + r.on(name, "", pick(r, newStates))
		case strings.Contains(state, "--index-info"):
			commit, conflicts = commit+write, conflicts+r.on(name, "", state)
		default:
			commit, edits = commit+write, edits+r.on(name, r.newName(ending), state)
		}
	}
	r.dir = r.here.project(randomAttributes + stripFilter + rot13Filter + "echo '*.ignored' >.gitignore; seq 9 >zz\n" + commit)
	r.here.sh(r.dir, "git config core.safecrlf false; rm -f -- *.dos; git checkout -q .\n"+edits+conflicts, "GIT_LITERAL_PATHSPECS=1")
}

// checkSeen wants every difference between the user's files and the job's told.
func (r *trial) checkSeen(mine, theirs map[string]file, told string) {
	for _, name := range sorted(slices.Concat(slices.Collect(maps.Keys(mine)), slices.Collect(maps.Keys(theirs)))) {
		_, sent := theirs[name]
		// Of a repository inside, the folder is named.
		warned := strings.Contains(told, strings.TrimPrefix(shownName(strings.TrimSuffix(name, "/inner")), `"`))
		if mine[name].asGitHasIt() != theirs[name].asGitHasIt() && !warned && (sent || !strings.HasSuffix(name, ".ignored")) {
			r.Errorf("the job has %q as %#v and the user as %#v, with these notices:\n%s", name, theirs[name], mine[name], told)
		}
	}
}

// plan picks a job's change and the user's edits meanwhile, and works out the
// files that are to come of both. Those in rewritten may change their line endings.
func (r *trial) plan(mine, theirs map[string]file) (job, user string, want map[string]file, rewritten map[string]bool) {
	want, rewritten = maps.Clone(mine), map[string]bool{}
	job, want["zz"] = "echo job >>zz\n", file{mine["zz"].mode, mine["zz"].text + "job\n"}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		f, act := mine[name], r.random.IntN(9)
		if name == "zz" || strings.HasPrefix(name, ".git") || path.Base(name) == "inner" {
			continue
		}
		if strings.HasSuffix(name, ".ignored") {
			act %= 3 // under a new name it would be no part of the change
		} else if !f.mode.IsRegular() && act < 4 {
			act = 4 + act%2
		}
		if (act < 3 || act > 6) && f.mode.IsRegular() && r.random.IntN(2) == 0 {
			user += r.on(name, "", `printf 'meanwhile`+lineEnd(f)+`' >>"$f"`)
			f.text += "meanwhile" + lineEnd(f)
		}
		want[name] = f
		switch act {
		case 0, 1:
			job += r.on(name, "", `(printf 'job`+lineEnd(theirs[name])+`'; cat "$f") >new; cat new >"$f"; rm new`)
			want[name] = file{f.mode, "job" + lineEnd(f) + f.text}
		case 2:
			job += r.on(name, "", `chmod +x "$f"`)
			want[name] = file{f.mode | 0o100 | f.mode&0o044>>2, f.text}
		case 3:
			moved := r.newName(path.Ext(name))
			job += r.on(name, moved, `mv "$f" "$moved"`)
			want[moved], rewritten[moved] = f, true
			delete(want, name)
		case 4:
			job += r.on(name, "", `rm "$f"`)
			delete(want, name)
		case 5:
			job += r.on(name, "", `rm "$f"; mkdir "$f"; ln -s job "$f/link"`)
			want[name+"/link"], rewritten[name+"/link"] = file{fs.ModeSymlink, "job"}, true
			delete(want, name)
		case 6:
			made := r.newName(pick(r, someEndings))
			job += r.on(made, "", `echo made >"$f"`)
			want[made], rewritten[made] = file{0, "made\n"}, true
		}
	}
	return job, user, want, rewritten
}

func lineEnd(f file) string {
	if first, _, _ := strings.Cut(f.text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

func (r *trial) checkFiles(when string, want map[string]file, rewritten map[string]bool) {
	r.Helper()
	got := readFiles(r.T, r.dir)
	for _, name := range sorted(slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))) {
		is, should := got[name], want[name]
		if rewritten[name] {
			is.text, should.text = strings.ReplaceAll(is.text, "\r", ""), strings.ReplaceAll(should.text, "\r", "")
			is, should = is.asGitHasIt(), should.asGitHasIt()
		}
		if is != should {
			r.Errorf("%s, %q is\n%#v, and should be\n%#v", when, name, is, should)
		}
	}
}

// TestRandomCheckouts takes each checkout through a job and each kind of apply. Three in
// four are synced, and the others are the run's root.
func TestRandomCheckouts(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+uint64(*checkouts); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := &trial{T: t, random: rand.New(rand.NewPCG(seed, 0)), here: newComputer(t)}
			r.run(seed%4 != 0, seed%3 == 0)
		})
	}
}

func (r *trial) run(synced, failFirst bool) {
	r.makeCheckout()
	const gitState = "cksum .git/index .git/HEAD; git for-each-ref refs/heads/main"
	mine, state := readFiles(r.T, r.dir), r.here.sh(r.dir, gitState)
	there, root := r.here, r.dir
	if synced {
		there = newComputer(r.T)
		root, _ = r.here.syncTo(there, r.dir, "", "wf_1")
		r.checkSeen(mine, readFiles(r.T, root), withoutVerbatimNotice(there.notices))
	}
	lease := there.start(specOf(root, "j1", jobs.ModeWorktree))
	theirs := readFiles(r.T, lease.Place.Dir)
	r.checkSeen(mine, theirs, withoutVerbatimNotice(there.notices))
	r.checkFiles("after the start", mine, nil)

	job, user, want, rewritten := r.plan(mine, theirs)
	there.sh(lease.Place.Dir, job)
	change, err := lease.Close(r.Context())
	must(r, err)
	r.here.sh(r.dir, user)
	mine = readFiles(r.T, r.dir)

	if failFirst {
		release := obstruct(r, filepath.Join(r.dir, "zz"))
		merged, err := r.here.applyFrom(there, root, r.dir, *change)
		release()
		if !merged.Conflict {
			refused(r, err, "nothing was changed: cannot change ")
		}
		r.checkFiles("after a failed write", mine, nil)
	}
	merged, err := r.here.applyFrom(there, root, r.dir, *change)
	must(r, err)
	if merged.Conflict {
		// A job in the root never had the lines that a filter strips, so it may not remove them.
		for _, name := range mapNames(merged.Files, unquoteName) {
			if synced || !strings.HasSuffix(name, ".ipynb") || !strings.Contains(mine[name].text, "OUTPUT") {
				r.Errorf("%q conflicts: %s", name, merged.Notices)
			}
		}
		want, rewritten = mine, nil
	}
	r.checkFiles("after apply", want, rewritten)
	r.takeRival(there, root)
	equal(r, "the index and HEAD", r.here.sh(r.dir, gitState), state)
}

// takeRival has a second job edit a line that the user edits too. Its work goes onto HEAD alone, and then between markers.
func (r *trial) takeRival(there *computer, root string) {
	change := there.write(root, "j2", "echo rival >>zz")
	r.here.sh(r.dir, "seq 9 >zz; echo mine >>zz")
	want := readFiles(r.T, r.dir)

	merged := r.here.mergeFrom(there, root, change, jobs.Merge{Dir: r.dir, Job: "j2", OntoHead: true})
	equal(r, "the commit on HEAD", r.here.sh(r.dir, "git diff-tree -r --name-only HEAD $C; git show $C:zz | tail -n2", "C="+merged.Commit),
		"zz\n9\nrival")
	r.checkFiles("after a commit on HEAD", want, nil)

	r.here.mergeFrom(there, root, change, jobs.Merge{Dir: r.dir, Job: "j2", Markers: true})
	marked := "<<<<<<< yours\nmine\n=======\nrival\n>>>>>>> wf_1 " + change.Commit[:8]
	want["zz"] = file{want["zz"].mode, strings.Replace(want["zz"].text, "mine", marked, 1)}
	r.checkFiles("after markers", want, nil)
}

// withoutVerbatimNotice joins the notices that name files which differ.
func withoutVerbatimNotice(notices []string) string {
	verbatim := func(text string) bool { return strings.Contains(text, "as you see them") }
	return strings.Join(slices.DeleteFunc(slices.Clone(notices), verbatim), "\n")
}

// obstruct keeps a file from being replaced until release is called.
func obstruct(t testing.TB, file string) (release func()) {
	if os.Getuid() != 0 {
		must(t, os.Chmod(filepath.Dir(file), 0o500))
		return func() { must(t, os.Chmod(filepath.Dir(file), 0o700)) }
	}
	release, ok := pinDown(t, file)
	if !ok {
		t.Skip("nothing stops root from writing here, where it cannot mount")
	}
	return release
}
