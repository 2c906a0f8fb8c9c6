// Package slurm finds, submits and cancels the allocation that an agent runs
// in, with Slurm's own commands on the login host.
package slurm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/deploy"
	"github.com/packetflow/packetflow/transport/internal/remote"
)

// Split reads sbatch options as a shell would read words. It refuses
// variables and commands, which would mean something else on the login host.
func Split(options string) ([]string, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(options)) {
		var fields []string
		if err == nil && !literal(word) {
			err = errors.New("variables and commands are not expanded")
		}
		if err == nil {
			fields, err = expand.Fields(&expand.Config{}, word)
		}
		if err != nil {
			return nil, jobs.Errorf(jobs.CodeInvalid, "cannot read the Slurm options %q (%v): put an option with special characters in single quotes", options, err)
		}
		words = append(words, fields...)
	}
	return words, nil
}

func literal(word *syntax.Word) bool {
	plain := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			plain = false
		}
		return plain
	})
	return plain
}

// Request describes the allocation of one computer.
type Request struct {
	StateDir string
	Build    string
	Options  []string
	// Idle is how long the agent keeps the allocation with no job and no client.
	Idle time.Duration
}

// Name is the allocation's job name, by which any later controller finds it.
func (r Request) Name() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", r.StateDir, r.Options))
	return fmt.Sprintf("packetflow-%x", sum[:4])
}

// Allocation is a Slurm job that has not ended. Its ID is empty if there is none.
type Allocation struct{ ID, State, Node, Reason string }

// Running reports whether the allocation can be entered.
func (a Allocation) Running() bool { return a.State == "RUNNING" }

// Vacant reports whether no job can be under way in the allocation.
func (a Allocation) Vacant() bool {
	return a.ID == "" || a.State == "PENDING" || a.State == "CONFIGURING"
}

func (a Allocation) String() string {
	text := "Slurm job " + a.ID + " is " + a.State
	if a.Reason != "" && a.Reason != "None" {
		text += " (" + a.Reason + ")"
	}
	return text
}

// findSlurm covers the clusters that put Slurm on the PATH in a profile.
const findSlurm = `command -v squeue >/dev/null 2>&1 ||
	PATH=$PATH:$("${SHELL:-sh}" -l -c 'echo; printenv PATH' </dev/null 2>/dev/null | tail -n 1)
`

func sbatch(batch string, options []string) string {
	command := "sbatch --wrap=" + remote.Quote(batch)
	for _, option := range options {
		command += " " + remote.Quote(option)
	}
	return command
}

// Try asks Slurm whether it would take the options, and submits nothing. It
// returns Slurm's words if it would not.
func Try(ctx context.Context, conn *remote.Conn, options []string) (refusal string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandLimit, errSilent)
	defer cancel()
	word, rest, err := conn.Ask(ctx, findSlurm+`set -f; command -v sbatch >/dev/null 2>&1 || { say missing; exit; }
why=$(`+sbatch("true", options)+` --test-only 2>&1 </dev/null) && why=
say tried $(printf %s "$why" | tail -c 2000)`)
	if word == "missing" {
		return "", jobs.Errorf(jobs.CodeInvalid, "sbatch is not on the PATH there: give a login host of the cluster, or leave out --slurm")
	}
	return remote.Clean(rest), err
}

// serve obeys one command on each line.
const serve = `set -f; unset SQUEUE_ACCOUNT SQUEUE_PARTITION SQUEUE_QOS SBATCH_WAIT
find() { squeue --all --noheader --user="$(id -u)" --name="$name" --sort=i \
	--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,STOPPED --format='job|%i|%T|%B|%r|'; }
cancel() { scancel --user="$(id -u)" --name="$name" --state=PENDING; }
log() { tail -n 5 "$state/$name.log"; }
say ready
while read -r command; do
	if out=$($command 2>&1 </dev/null); then how=ok; else how=failed; fi
	say $how $(printf %s "$out" | tail -c 2000)
done`

// Queue talks to Slurm about one computer's allocation.
type Queue struct{ script *remote.Script }

// Open starts a shell on the login host. The caller closes it.
func Open(ctx context.Context, conn *remote.Conn, r Request) (*Queue, error) {
	vars := deploy.Vars(r.StateDir, r.Build) + "name=" + r.Name() + "\n"
	batch := vars + `exec "$agent" slurm-serve --state-dir "$state" --build "$build" --idle ` + r.Idle.String() + ` >"$state/$name.log" 2>&1`
	// A job that is put back in the queue would hide that its jobs were lost.
	submit := `submit() { rm -f "$state/$name.log"; ` + sbatch(batch, r.Options) + ` --job-name="$name" --no-requeue --output=/dev/null; }` + "\n"
	script, err := conn.Start(findSlurm + vars + submit + serve)
	if err != nil {
		return nil, err
	}
	if _, _, err := script.Next(ctx); err != nil {
		_ = script.Close()
		return nil, err
	}
	return &Queue{script}, nil
}

// Close leaves the allocation as it is.
func (q *Queue) Close() { _ = q.script.Close() }

const commandLimit = 2 * time.Minute

var errSilent = errors.New("the commands of Slurm do not answer")

func (q *Queue) do(ctx context.Context, command string) (output string, ok bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandLimit, errSilent)
	defer cancel()
	if _, err := fmt.Fprintln(q.script, command); err != nil {
		return "", false, fmt.Errorf("the login host's shell has ended: %w", err)
	}
	word, rest, err := q.script.Next(ctx)
	return remote.Clean(rest), word == "ok", err
}

// Find returns the allocation, and of several the one that is furthest on.
func (q *Queue) Find(ctx context.Context) (Allocation, error) {
	output, ok, err := q.do(ctx, "find")
	if err == nil && !ok {
		err = errors.New(output)
	}
	var found Allocation
	for _, row := range strings.Split(output, "job|")[1:] {
		if f := strings.Split(row, "|"); len(f) > 4 && (found.ID == "" || found.Vacant() && f[1] == "RUNNING") {
			found = Allocation{ID: f[0], State: f[1], Node: f[2], Reason: f[3]}
		}
	}
	return found, err
}

// Submit asks for an allocation. A refusal has jobs.CodeInvalid and Slurm's words.
func (q *Queue) Submit(ctx context.Context) error {
	output, ok, err := q.do(ctx, "submit")
	if err == nil && !ok {
		return jobs.Errorf(jobs.CodeInvalid, "%s", output)
	}
	return err
}

// Cancel withdraws the allocation unless it has started.
func (q *Queue) Cancel(ctx context.Context) {
	_, _, _ = q.do(ctx, "cancel") // if this fails, the agent releases it when idle
}

// Log is the end of what the latest allocation's agent printed, if it ran.
func (q *Queue) Log(ctx context.Context) string {
	if output, ok, _ := q.do(ctx, "log"); ok {
		return output
	}
	return ""
}

// Enter is a script for remote.Conn.Greet that reaches the agent in a.
func (r Request) Enter(a Allocation) string {
	return findSlurm + deploy.Vars(r.StateDir, r.Build) +
		"exec srun --jobid=" + remote.Quote(a.ID) + " --nodelist=" + remote.Quote(a.Node) +
		` --overlap --unbuffered --quiet --nodes=1 --ntasks=1 --mpi=none "$agent" slurm-bridge --state-dir "$state" --marker "$marker"`
}
