package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/transport/internal/remote"
)

// forgetFilters drops the user's defaults that would hide the allocation,
// spare it, or keep sbatch from returning.
const forgetFilters = variables + ` case $variable in
	SQUEUE_* | SCANCEL_* | SBATCH_WAIT | SBATCH_ARRAY_INX) unset "$variable" ;;
esac; done
`

// serve obeys one command on each line. It is given $name, $me, $batch, $clusters
// and a function run_sbatch.
//
// The allocation is looked for where sbatch sends it: on the clusters of the
// options, else of the environment, else on the one that a site's own rules
// chose last time.
//
// submit's options come after the user's, and so win. An allocation that is requeued would hide
// that its jobs were lost, and one that is killed for a single node would lose those of the others.
const serve = `clusters=${clusters:-${SLURM_CLUSTERS:-$SBATCH_CLUSTERS}}
quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
list() {
	where=${clusters:-$(cat "$state/$name.cluster" 2>/dev/null)}
	"$(pick squeue)" ${where:+"--clusters=$where"} --all --sibling --states=all --user="$(id -u)" --name="$name" \
		--sort=S,i --noheader --Format='` + listFormat + `' || return
	echo "${where:+` + namedClusters + `}"
}
submit() {
	rm -f "$state/$name.log"
	answer=$(run_sbatch --job-name="$name" --no-requeue --no-kill --output=/dev/null --parsable \
		--wrap="state=$(quote "$state") agent=$(quote "$agent") srun=$(quote "$(pick srun)") build=$build name=$name; $batch") || return
	printf '%s\n' "$answer" | sed -n 's/^[0-9][0-9]*;//p' >"$state/$name.cluster"
	printf 'submitted:%s\n' $answer
}
cancel() { "$(pick scancel)" --state=PENDING "$@"; }
release() { "$(pick scancel)" "$@"; }
marks=$state/$name.waiting
await() { mkdir -p "$marks" && touch "$marks/$1.$me" && find "$marks" -type f -mmin +60 -delete; }
leave() { rm -f "$marks/$1.$me"; find "$marks" -name "$1.*" -mmin -2 2>/dev/null; }
log() { tail -n 5 "$state/$name.log"; }
say ready
while read -r command; do
	out=$($command 2>&1 </dev/null); status=$?
	[ $status -gt 128 ] && [ $status -lt 160 ] && out="$out (it was ended by a signal)"
	say $status $(printf %s "$out" | tail -c 12000)
done`

// namedClusters ends a listing for which squeue was told the clusters.
const namedClusters = "clusters-were-named"

// Queue talks to Slurm about one computer's allocation. A command that ran and
// failed gives a Failure. After any other error the Queue is of no more use.
type Queue struct {
	script *remote.Script
	name   string
}

// Open starts a shell on the login host. The caller closes it.
func Open(ctx context.Context, conn *remote.Conn, r Request) (*Queue, error) {
	// A node may have srun in another place than the login host has.
	batch := `[ -x "$srun" ] || srun=srun; exec "$agent" slurm-serve --state-dir "$state" --build "$build" --srun "$srun" --idle ` +
		r.Idle.String() + ` >"$state/$name.log" 2>&1`
	given := "name=" + r.Name() + " me=" + r.Controller +
		" batch=" + shellquote.Literal(batch) + " clusters=" + shellquote.Literal(clusters(r.Options)) + "\n" +
		`run_sbatch() { "$(pick sbatch)"` + quoted(withoutWait(r.Options)) + ` "$@"; }` + "\n"
	script, err := conn.Start(r.inLogin(forgetFilters + given + serve))
	if err != nil {
		return nil, err
	}
	if _, _, err := script.Next(ctx); err != nil {
		_ = script.Close()
		return nil, err
	}
	return &Queue{script: script, name: r.Name()}, nil
}

// Ended reports whether the shell has gone, as where a login host ends idle processes.
func (q *Queue) Ended() bool { return q.script.Ended() }

// Close leaves the allocation as it is.
func (q *Queue) Close() { _ = q.script.Close() }

// commandLimit is far past Slurm's own time limits, because an sbatch that is
// given up on may still submit.
const commandLimit = 10 * time.Minute

var errSilent = errors.New("the commands of Slurm do not answer")

func (q *Queue) do(ctx context.Context, command ...string) (output string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandLimit, errSilent)
	defer cancel()
	if _, err := fmt.Fprintln(q.script, strings.Join(command, " ")); err != nil {
		return "", fmt.Errorf("the login host's shell has ended: %w", err)
	}
	status, rest, err := q.script.Next(ctx)
	output = remote.Clean(rest)
	switch {
	case err != nil:
		return "", err
	case status == "0":
		return output, nil
	case output == "":
		return "", Failure("a command of Slurm's failed without a word")
	}
	return output, Failure(output)
}

// List returns the computer's allocations, those that have just ended too.
func (q *Queue) List(ctx context.Context) (Listing, error) {
	output, err := q.do(ctx, "list")
	if err != nil {
		return nil, err
	}
	list := parseListing(output, q.name, strings.HasSuffix(output, namedClusters))
	// A site's wrapper may lose the exit status, and an empty list would then make running jobs lost.
	if list.Current().ID == "" && strings.Contains(output, "slurm_load_jobs error") {
		return nil, Failure(output)
	}
	return list, nil
}

var submittedID = lazy.Regexp(`submitted:(\d+)(?:;\S+)?$`)

// Submit asks for an allocation, and returns its id if sbatch tells it. Slurm
// may have taken the request even if this fails.
func (q *Queue) Submit(ctx context.Context) (id string, err error) {
	output, err := q.do(ctx, "submit")
	if match := submittedID().FindStringSubmatch(output); match != nil {
		id = match[1]
	}
	return id, err
}

// Cancel withdraws allocations unless they have started. Only List can tell whether that worked.
func (q *Queue) Cancel(ctx context.Context, list Listing) {
	for _, a := range list {
		_, _ = q.do(ctx, slices.Concat([]string{"cancel"}, a.clusterOption(), []string{a.ID})...)
	}
}

// Release ends an allocation that has started. Only List can tell whether that worked.
func (q *Queue) Release(ctx context.Context, a Allocation) {
	_, _ = q.do(ctx, slices.Concat([]string{"release"}, a.clusterOption(), []string{a.ID})...)
}

// Await tells other controllers, for two minutes, that this one waits for an allocation.
func (q *Queue) Await(ctx context.Context, a Allocation) { _, _ = q.do(ctx, "await", a.ID) }

// Leave takes that back, and reports whether another controller still waits for it.
func (q *Queue) Leave(ctx context.Context, a Allocation) (others bool) {
	output, err := q.do(ctx, "leave", a.ID)
	return err == nil && output != ""
}

// Log is the end of what the latest allocation's agent printed, if it ran.
func (q *Queue) Log(ctx context.Context) string {
	output, err := q.do(ctx, "log")
	if err != nil {
		return ""
	}
	return output
}
