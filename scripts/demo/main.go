// Command demo shows packetflow at work on a throwaway computer, which is an
// SSH server on loopback. It needs only Go and git.
//
//	go run ./scripts/demo [--keep]           shell workflows, one of them handed off; no key, no model
//	go run ./scripts/demo [--keep] review    a code review by your own model
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/scripts/internal/demosshd"
)

func main() {
	keep := pflag.Bool("keep", false, "leave it all up afterwards, until Ctrl-C, and print commands to try")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: go run ./scripts/demo [--keep] [review]\n", pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	review := pflag.Arg(0) == "review"
	if pflag.NArg() > 1 || pflag.NArg() == 1 && !review {
		pflag.Usage()
		os.Exit(2)
	}
	// A closed pipe must not skip the cleaning up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := (&demo{out: os.Stdout, review: review, keep: *keep}).run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// demo is one showing. All that it makes lies in dir.
type demo struct {
	out          io.Writer
	review, keep bool
	// bin holds the programs. Unless it is set, they are built.
	bin string

	dir, repo string
	env       []string
	server    *demosshd.Server
	phone     *httptest.Server
	added     bool
}

func (d *demo) run(ctx context.Context) (err error) {
	if d.dir, err = os.MkdirTemp("", "packetflow-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cleanUp()) }()
	if err := d.setUp(ctx); err != nil {
		return err
	}
	if d.review {
		err = d.showReview(ctx)
	} else {
		err = d.showShell(ctx)
	}
	if d.keep && ctx.Err() == nil {
		d.suggest()
		<-ctx.Done()
	}
	return err
}

func (d *demo) showShell(ctx context.Context) error {
	d.say("A fan-out of shell steps. This first run also uploads the agent.")
	if err := d.show(ctx, "workflows", "run", "--computer", computer, "inspect"); err != nil {
		return err
	}
	return d.showNight(ctx)
}

func (d *demo) showReview(ctx context.Context) error {
	d.say("Your model reviews the sample, whose tests do not pass. Its key stays on this side.")
	return d.show(ctx, "workflows", "run", "--computer", computer, "review", "target=lib/slug.sh")
}

func (d *demo) suggest() {
	d.say("It all stays up until you press Ctrl-C here. In another terminal:")
	fmt.Fprintf(d.out, `  cd %s
  export PACKETFLOW_HOME=%s PATH=%s:"$PATH"
  packetflow workflows list --computer %[4]s
  packetflow workflows run --computer %[4]s survey
  packetflow workflows run --computer %[4]s --hand-off mend
  packetflow workflows show last
  packetflow workflows apply last
  packetflow doctor --computer %[4]s
`, shellquote.Typed(d.repo), shellquote.Typed(d.state()), shellquote.Typed(d.bin), computer)
}

func (d *demo) say(text string) { fmt.Fprintf(d.out, "\n# %s\n", text) }

// show prints a command as a user would type it, and runs it.
func (d *demo) show(ctx context.Context, args ...string) error {
	fmt.Fprintf(d.out, "$ packetflow %s\n", strings.Join(args, " "))
	cmd := d.packetflow(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, d.out, d.out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("packetflow %s %s: %w", args[0], args[1], cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (d *demo) packetflow(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(d.bin, "packetflow"), args...)
	cmd.Dir, cmd.Env = d.repo, d.env
	return cmd
}
