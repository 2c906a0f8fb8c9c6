// Package slurm finds, submits and cancels the allocation that an agent runs
// in, with Slurm's own commands on the login host.
package slurm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/transport/internal/deploy"
	"github.com/packetflow/packetflow/transport/internal/remote"
)

// Request describes the allocation of one computer.
type Request struct {
	// StateDir is as the user registered it, since the allocation's name follows from it.
	StateDir string
	// Resolved, if set, is where that folder is known to be.
	Resolved string
	Build    string
	Options  []string
	// Idle is how long the agent keeps the allocation with no job and no client.
	Idle time.Duration
	// Controller tells apart those that may wait for the same allocation. It is one plain word.
	Controller string
}

// Name is the allocation's job name, by which any later controller finds it.
func (r Request) Name() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", r.StateDir, r.Options))
	return fmt.Sprintf("packetflow-%x", sum[:4])
}

// variables starts a loop over the names of the environment's variables.
const variables = `for variable in $(env | sed -n 's/^\([A-Z0-9_]*\)=.*/\1/p'); do`

// pick defines a function that gives the path of one of Slurm's commands. It
// takes one that the profile adds, and else the first on $plain, the PATH from
// before the profile: some profiles reset that, and demote the site's own folder.
const pick = `pick() {
	found=$(command -v "$1") || { (PATH=$plain; command -v "$1") || echo "$1"; return; }
	case :$plain: in *:"${found%/*}":*) (PATH=$plain; command -v "$1") ;; *) echo "$found" ;; esac
}
`

// inLogin runs script in the user's login environment, which is where their
// own sbatch works: a profile may load Slurm as a module, and set SLURM_CONF,
// a library path or a default account. The script has the variables of
// deploy.Vars as they were before, since a profile may also move HOME.
func (r Request) inLogin(script string) string {
	inner := `set -f; marker=$1 state=$2 build=$3 agent=$4 plain=$5; ` + remote.Say + "\n" + pick + script
	return deploy.Vars(cmp.Or(r.Resolved, r.StateDir), r.Build) +
		`exec "$agent" in-login /bin/sh -c ` + shellquote.Literal(inner) + ` sh "$marker" "$state" "$build" "$agent" "$PATH"`
}

// forgetStepDefaults keeps only the variables that tell srun where Slurm is.
// The others are the user's defaults for their own steps, and could ask for
// more than the allocation has, or put labels in the stream.
const forgetStepDefaults = variables + ` case $variable in
	SLURM_CONF* | SLURM_JWT | SLURM_SACK_* | *_HOME | *_ROOT | *DIR | *PATH) ;;
	SLURM_* | SRUN_*) unset "$variable" ;;
esac; done
`

// Enter is a script for remote.Conn.Greet that reaches the agent in a. Its step
// takes no GPU, since it would else ask one node for those of all.
func (r Request) Enter(a Allocation) string {
	options := append(a.clusterOption(), "--jobid="+a.ID, "--nodelist="+a.Node)
	return r.inLogin(forgetStepDefaults + `exec "$(pick srun)"` + quoted(options) +
		` --overlap --unbuffered --quiet --nodes=1 --ntasks=1 --gres=none --mpi=none` +
		` "$agent" slurm-bridge --state-dir "$state" --marker "$marker"`)
}

// quoted gives words for a script, each behind a space.
func quoted(words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(" " + shellquote.Literal(word))
	}
	return text.String()
}
