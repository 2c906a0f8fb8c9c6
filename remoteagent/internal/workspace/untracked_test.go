package workspace

import (
	"regexp"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// A sparse file costs no room, and no time unless it is read.
const sparseFile = `sized() { dd if=/dev/null of="$2" bs=1048576 seek=$1 2>/dev/null; };`

const listFiles = `find . -name .git -prune -o -type f -print | cut -c3- | LC_ALL=C sort | tr '\n' ' '`

func TestNothingPrivateOrHugeIsCopiedUnasked(t *testing.T) {
	t.Parallel()
	// A job has the files in want, and with --sync all but those that are private.
	for name, test := range map[string]struct{ local, want, private, notice string }{
		"a large file":      {local: "sized 60 ckpt.pt; touch new", want: "a new", notice: "over 10 MiB are left out: ckpt.pt (60.0 MiB)"},
		"one that is asked": {local: "sized 11 ckpt.pt; git config packetflow.send '*.pt'", want: "a ckpt.pt"},
		"one that is added": {local: "sized 11 ckpt.pt; git add -N ckpt.pt", want: "a ckpt.pt"},
		"many files": {
			local: "mkdir data src; touch src/new; for i in $(seq 12); do sized 9 data/$i; done", want: "a src/new",
			notice: "over 100 MiB, so the largest are left out: data (108.0 MiB)"},
		"credentials": {
			local: "touch .env .env.example id_rsa", want: ".env.example a", private: ".env id_rsa",
			notice: "may hold credentials are left out: .env, id_rsa"},
		"files that git status hides": {
			local: "git config status.showUntrackedFiles no; touch diary", want: "a", private: "diary",
			notice: "hides are left out: diary"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			dir := here.project("echo a >a")
			here.sh(dir, sparseFile+test.local)
			synced, _ := here.syncTo(there, dir, "", "wf_1")
			equal(t, "files", there.sh(synced, listFiles), test.want)
			there.told(test.notice)

			out, _ := here.job(specOf(dir, "j1", jobs.ModeWorktree), "for f in "+test.private+"; do rm $f; done;"+listFiles)
			equal(t, "files in a worktree", out, test.want)
			if test.private == "" {
				here.told(test.notice)
			}
			if test.notice != "" {
				const overAMegabyte = "git cat-file --batch-all-objects --batch-check='%(objectsize)' | grep '.......' || true"
				equal(t, "large objects", here.sh(dir, overAMegabyte), "")
			}
		})
	}
}

func TestTheCommandInANoticeWorksAsPrinted(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a")
	for i, name := range []string{"it's [a] *.pem", "-new\nline.pem", "caf\xe9.pem"} {
		here.sh(dir, `echo key >"./$NAME"`, "NAME="+name)
		s, err := here.Snapshot(t.Context(), dir)
		must(t, err)
		here.sh(dir, regexp.MustCompile("`(.*)`").FindStringSubmatch(overTheLink(t, s).Notices[0])[1])
		synced, _ := here.syncTo(there, dir, "", "wf_"+string(rune('1'+i)))
		equal(t, "content", there.sh(synced, `cat "./$NAME"`, "NAME="+name), "key")
	}
}

func TestALargeFileThatIsLinkedNeedsNoNotice(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project(`printf '[worktree]\nlink = ["*.pt"]' >.packetflow.toml`)
	c.sh(dir, sparseFile+"sized 60 ckpt.pt")
	out, _ := c.job(specOf(dir, "j1", jobs.ModeWorktree), "test -L ckpt.pt; wc -c <ckpt.pt")
	equal(t, "size", out, "62914560")
	c.told("")
}

func TestAFileThatAFilterMakesLargeTravelsAsStored(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project(filtersUsed + stripFilter + "echo a >f.ipynb")
	here.sh(dir, `(printf OUTPUT; head -c 11000000 /dev/zero | tr '\0' x; echo) >>f.ipynb`)
	synced, _ := here.syncTo(there, dir, "", "wf_1")
	there.told("larger than 10 MiB travel as git stores them: f.ipynb")
	_, err := here.applyFrom(there, synced, dir, there.write(synced, "j1", "wc -l <f.ipynb | tr -d ' ' >>f.ipynb"))
	must(t, err)
	equal(t, "content", here.sh(dir, "cut -c1-6 f.ipynb"), "a\nOUTPUT\n1")
}

func TestAHomeFolderInGitStaysAtHome(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	here.sh(here.home, `git init -q; git config status.showUntrackedFiles no; mkdir -p notes/proj .config/nvim
		touch .bashrc .config/nvim/init notes/proj/a diary state.db; git add .bashrc .config; git commit -qm dotfiles`)
	objects := here.sh(here.home, "git count-objects")
	_, err := here.Open(t.Context(), specOf(here.folder("notes/proj"), "j1", jobs.ModeWorktree), nil)
	refused(t, err, "is that of the whole home folder: run `git init` in "+here.folder("notes/proj"))
	equal(t, "code", jobs.CodeOf(err), jobs.CodeInvalid)
	equal(t, "objects", here.sh(here.home, "git count-objects"), objects)

	here.sh(here.home, "git config --unset status.showUntrackedFiles; rm state.db")
	synced, _ := here.syncTo(there, here.home, "", "wf_1")
	equal(t, "files from the top", there.sh(synced, listFiles), ".bashrc .config/nvim/init")
	there.told("untracked files of your home folder are left out: diary, notes/proj/a")

	here.sh(here.folder("notes/proj"), "git init -q")
	synced, _ = here.syncTo(there, here.folder("notes/proj"), "", "wf_2")
	equal(t, "files after git init", there.sh(synced, listFiles), "a")
}

func TestPacketflowsOwnStateNeverTravels(t *testing.T) {
	t.Parallel()
	here, there := newComputer(t), newComputer(t)
	dir := here.project("echo a >a; git config packetflow.send '*'")
	here.sh(dir, "mkdir own; touch own/state.db own/computers.json")
	here.Manager = New(dir+"/own/agent", here.Manager.env)
	synced, _ := here.syncTo(there, dir, "", "wf_1")
	equal(t, "files", there.sh(synced, listFiles), "a")
	there.told("packetflow's own files")
}

func TestALargeFileThatAJobAddsIsNamed(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	dir := c.project("echo a >a")
	equal(t, "change", c.files(dir, c.write(dir, "j1", sparseFile+"sized 11 ckpt.pt")), "A ckpt.pt")
	c.told("will bring into your repository: ckpt.pt (11.0 MiB)")
}

func TestNamesOfCredentials(t *testing.T) {
	for name, private := range map[string]bool{
		".env": true, "deploy/prod.env": true, ".envrc": true, ".pgpass": true, "id_ed25519_sk": true, "infra/terraform.tfstate": true,
		"env.go": false, ".environment": false, "id_ed25519_sk.pub": false, "infra/main.tf": false,
	} {
		equal(t, name, credentials.match(name), private)
	}
}
