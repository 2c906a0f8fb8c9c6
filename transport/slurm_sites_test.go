package transport

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// wrap puts a script in front of one of Slurm's commands, as sites do. In it
// `real` is the command, and `first NAME` holds only the first time.
func (c cluster) wrap(command, script string) {
	write(c.t, filepath.Join(c.Home, ".bash_profile"), "PATH=$HOME/wrappers:$PATH\n")
	write(c.t, filepath.Join(c.Home, "wrappers", command), "#!/bin/sh\n"+
		`real() { `+filepath.Join(c.slurm.Bin, command)+` "$@"; }; first() { mkdir "$HOME/$1" 2>/dev/null; }`+"\n"+script+"\n")
}

// submitted checks how many allocations the test has ever had.
func (c cluster) submitted(want int) {
	c.t.Helper()
	if ids := c.allocations("--states=all"); len(ids) != want {
		c.t.Errorf("the allocations were %q, want %d", ids, want)
	}
}

// survey adds the computer, and returns what the user is told.
func (c cluster) survey() string {
	c.t.Helper()
	survey, err := newSSH(c.t).Survey(limited(c.t), c.target, "", "", c.login)
	must(c.t, err)
	survey.Link.Close()
	return strings.Join(c.notices, "\n")
}

func slurmAsModule(t *testing.T, shared cluster) {
	const interactive = "case $- in *i*) ;; *) return ;; esac\n"
	for name, guard := range map[string]string{"profile": "", "interactive": interactive} {
		path := sshd.Path
		if guard == "" { // the commands are found anyway, and lack only SLURM_CONF
			path = shared.slurm.Bare + ":" + path
		}
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, shared.slurm, path)
			write(t, filepath.Join(c.Home, ".bash_profile"), ". ~/.profile\n")
			write(t, filepath.Join(c.Home, ".profile"),
				guard+"echo loading\nexport PATH="+c.slurm.Bare+":$PATH SLURM_CONF="+c.slurm.Conf+"\n")
			if warning := c.survey(); warning != "" {
				t.Errorf("adding it warned: %s", warning)
			}
			wantOutput(t, c.connect(), t.TempDir(), "uname -n", slurm.Node)
		})
	}
}

// The user's defaults for sbatch hold, and those for their other commands do no harm.
func slurmDefaults(t *testing.T, c cluster) {
	write(t, filepath.Join(c.Home, ".bash_profile"), "export SBATCH_ACCOUNT=lab SBATCH_WAIT=1 SQUEUE_PARTITION=gpu SQUEUE_LICENSES=none "+
		"SCANCEL_PARTITION=gpu SCANCEL_INTERACTIVE=1 SLURM_LABELIO=1 SRUN_CPUS_PER_TASK=64 SLURM_GRES=gpu:9 name=mine state=mine\n")
	options := c.target.Slurm + " --wait --export=NONE"
	c.target.Slurm = options + " --hold"
	c.withdraws(c.connect())
	c.target.Slurm = options
	wantOutput(t, c.connect(), t.TempDir(), "echo $SLURM_JOB_ACCOUNT", "lab")
}

// withdraws checks that the last holder takes the place in the queue with it.
func (c cluster) withdraws(l *Link) {
	c.t.Helper()
	release := l.Hold()
	awaitState(c.t, l, PhaseQueued, "PENDING")
	release()
	awaitState(c.t, l, PhaseIdle, "")
	if ids := c.allocations(); len(ids) > 0 {
		c.t.Errorf("still queued: %q", ids)
	}
}

// The site's squeue answers from a cache, and then fails with the status of a success.
func slurmStaleQueue(t *testing.T, c cluster) {
	c.wrap("squeue", `if first 1 || first 2 || first 3; then exit; fi
if [ -e ~/broken ] && first 4; then echo "slurm_load_jobs error: Socket timed out on send/recv operation"; exit; fi
real "$@"`)
	l, root := c.connect(), t.TempDir()
	defer l.Hold()()
	result := follow(t, l.Host(), shellJob(t, l.Host(), root, gated))
	rig.Eventually(t, "the job to start", exists(filepath.Join(root, "started")))
	write(t, filepath.Join(c.Home, "broken"), "")
	c.proxy.Cut()
	rig.Eventually(t, "squeue to fail", exists(filepath.Join(c.Home, "4")))
	write(t, filepath.Join(root, "go"), "")
	wantResult(t, result(), jobs.Completed, "once")
	c.submitted(1)
}

// The login host ends the idle shell that runs Slurm's commands.
func slurmShellReaped(t *testing.T, c cluster) {
	l := c.link()
	must(t, l.Connect(limited(t), c.login))
	for pid, args := range world.Processes(c.Home) {
		if strings.Contains(args, "run_sbatch") {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	rig.Eventually(t, "the shell's end to be seen", l.route.(*slurmRoute).queue.Ended)
	must(t, l.Allocate(limited(t), c.login))
	c.submitted(1)
}

func slurmSubmittedTwice(t *testing.T, c cluster) {
	c.wrap("sbatch", `real "$@" && real "$@" && echo "the site's wrapper has crashed" >&2; exit 1`)
	c.target.Slurm += " --hold"
	c.connect()
	c.submitted(2)
	c.allocation()
}

// Each command in turn meets a slurmctld that does not answer in time.
func TestBusySlurm(t *testing.T) {
	t.Parallel()
	s := slurm.StartWith(t, slurm.Options{Config: []string{"MessageTimeout=2"}})
	stalled := `if first "${0##*/}"; then ` + s.Signal("STOP") + `; real "$@"; status=$?; ` +
		s.Signal("CONT") + `; exit $status; fi; real "$@"`

	t.Run("start", func(t *testing.T) {
		c := newCluster(t, s, s.Bin+":"+sshd.Path)
		for _, command := range []string{"squeue", "sbatch", "srun"} {
			c.wrap(command, stalled)
		}
		l := c.connect()
		defer l.Hold()()
		awaitState(t, l, PhaseQueued, "Socket timed out")
		wantOutput(t, l, t.TempDir(), "uname -n", slurm.Node)
		c.submitted(1) // by the sbatch that said it had failed
	})
	t.Run("stop", func(t *testing.T) {
		c := newCluster(t, s, s.Bin+":"+sshd.Path)
		c.wrap("scancel", stalled)
		c.target.Slurm += " --hold"
		c.withdraws(c.connect())
	})
	t.Run("add", func(t *testing.T) {
		c := newCluster(t, s, s.Bin+":"+sshd.Path)
		c.wrap("sbatch", stalled)
		if warning := c.survey(); !strings.Contains(warning, "not checked") {
			t.Errorf("the warning is %q", warning)
		}
	})
	t.Run("gap", func(t *testing.T) {
		c := newCluster(t, s, s.Bin+":"+sshd.Path)
		c.wrap("squeue", `[ -e ~/down ] && kill -9 $$; real "$@"`)
		c.target.Slurm += " --hold"
		l := c.connect()
		defer l.Hold()()
		first := c.allocation()
		go func() { _, _ = l.Host().Hello(limited(t)) }()
		write(t, filepath.Join(c.Home, "down"), "")
		awaitState(t, l, PhaseQueued, "not answering")
		s.Run(t, "scancel", first) // as if it had started, and run out of idle time
		must(t, os.Remove(filepath.Join(c.Home, "down")))
		awaitState(t, l, PhaseQueued, "PENDING")
		c.submitted(2)
	})
}

func TestSeveralClusters(t *testing.T) {
	t.Parallel()
	s := slurm.StartWith(t, slurm.Options{Site: true})
	site := func(t *testing.T) cluster { return newCluster(t, s, s.Bin+":"+sshd.Path, "--clusters="+slurm.Other) }
	// A second controller must find what the first one submitted.
	runsThere := func(t *testing.T, c cluster) {
		for range 2 {
			l := c.connect()
			wantOutput(t, l, t.TempDir(), "echo $SLURM_CLUSTER_NAME", slurm.Other)
			l.Close()
		}
		c.submitted(1)
	}
	t.Run("option", func(t *testing.T) {
		c := site(t)
		c.target.Slurm += " --clusters=" + slurm.Other
		runsThere(t, c)
	})
	t.Run("withdrawn", func(t *testing.T) {
		c := site(t)
		c.target.Slurm += " --hold -M" + slurm.Other
		c.withdraws(c.connect())
		c.target.Slurm = "-M nowhere"
		wantError(t, c.link().Allocate(limited(t), c.login), jobs.CodeInvalid, "No cluster 'nowhere'")
	})
	t.Run("profile", func(t *testing.T) {
		c := site(t)
		write(t, filepath.Join(c.Home, ".bash_profile"), "export SBATCH_CLUSTERS="+slurm.Other+"\n")
		runsThere(t, c)
	})
	t.Run("wrapper", func(t *testing.T) {
		c := site(t)
		c.wrap("sbatch", `echo Welcome; real --clusters=`+slurm.Other+` "$@"`)
		runsThere(t, c)
	})
	t.Run("federation", func(t *testing.T) {
		s.Run(t, "sacctmgr", "--immediate", "add", "federation", "both", "clusters=test,"+slurm.Other)
		rig.Eventually(t, "the clusters to meet", func() bool {
			return slices.Contains(strings.Fields(s.Run(t, "scontrol", "show", "federation")), "PersistConnSend/Recv:Yes/Yes")
		})
		s.Run(t, "scontrol", "update", "PartitionName="+slurm.Partition, "State=DOWN")
		runsThere(t, site(t))
	})
}
