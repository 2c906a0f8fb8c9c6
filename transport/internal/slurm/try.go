package slurm

import (
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/remote"
)

const tryLimit = time.Minute

// inAnyShell runs $probe under each kind of shell in turn. The computer has no
// agent yet, which could get the login environment once and for all.
const inAnyShell = `plain=$PATH; export probe marker plain
for flags in '-l -i' -l -i; do
	"${SHELL:-sh}" $flags -c 'exec /bin/sh -c "$probe"' </dev/null
	[ $? = 75 ] && exit
done
/bin/sh -c "$probe"
say missing`

// Try asks Slurm whether it would take the options, and submits nothing. It
// returns a warning if Slurm would not, or does not answer.
func Try(ctx context.Context, conn *remote.Conn, options []string) (warning string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, tryLimit, errSilent)
	defer cancel()
	probe := pick + `set -f; command -v "$(pick sbatch)" >/dev/null 2>&1 || exit; ` + remote.Say + `
why=$("$(pick sbatch)"` + quoted(withoutWait(options)) + ` --wrap=true --test-only 2>&1) && why=
say tried $(printf %s "$why" | tail -c 2000); exit 75`
	word, rest, err := conn.Ask(ctx, "probe="+shellquote.Literal(probe)+"\n"+inAnyShell)
	said := remote.Clean(rest)
	switch {
	case errors.Is(err, errSilent):
		return "the options were not checked: " + err.Error(), nil
	case word == "missing":
		return "", jobs.Errorf(jobs.CodeInvalid, "sbatch is not on the PATH there: give a login host of the cluster, or leave out --slurm")
	case said == "":
		return "", err
	case Passing(Failure(said)):
		return "the options were not checked: " + said, nil
	}
	return "Slurm would refuse these options now: " + said, nil
}
