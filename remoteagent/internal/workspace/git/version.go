package git

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
)

// oldest is the first version that has every command and option used here.
// TestOldestGit, in cmd/packetflow, runs it.
var oldest = []int{2, 17}

// versions maps each program that was found new enough to what it calls itself.
// One that was not is asked again, so that an upgrade counts at once.
var versions sync.Map

// Version returns what `git --version` prints. It fails with CodeInvalid if git
// is missing, broken or too old, as every command here then does.
func (g Git) Version(ctx context.Context) (string, error) {
	program, err := g.program(ctx)
	if err != nil {
		return "", err
	}
	version, _ := versions.Load(program)
	return version.(string), nil
}

// OlderThan reports whether git is known to be from before a version.
func (g Git) OlderThan(ctx context.Context, major, minor int) bool {
	said, _ := g.Version(ctx) // a git that does not run fails the next command
	return isOlder(said, major, minor)
}

// isOlder compares what `git --version` said with a version. It is false if that cannot be read.
func isOlder(said string, major, minor int) bool {
	_, number, _ := strings.Cut(said, "git version ")
	found := make([]int, 2)
	_, err := fmt.Sscanf(number, "%d.%d", &found[0], &found[1])
	return err == nil && slices.Compare(found, []int{major, minor}) < 0
}

// program returns the path of git, if that can be used.
func (g Git) program(ctx context.Context) (string, error) {
	refuse := func(problem string) error {
		return jobs.Errorf(jobs.CodeInvalid, "%s: install git %d.%d or later", problem, oldest[0], oldest[1])
	}
	program := envlist.LookPath(g.env, "git")
	if program == "" {
		return "", refuse("git is not on this computer's PATH")
	}
	if _, known := versions.Load(program); known {
		return program, nil
	}
	cmd := exec.CommandContext(ctx, program, "--version")
	out := Capped{Limit: 1 << 10}
	cmd.Env, cmd.Stdout, cmd.Stderr = g.env, &out, &out
	err := cmd.Run()
	said := strings.TrimSpace(out.String())
	_, number, _ := strings.Cut(said, "git version ")
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil: // as the stub does that macOS has before its developer tools
		return "", refuse(fmt.Sprintf("%s does not run (%v: %.200q)", program, err, said))
	case isOlder(said, oldest[0], oldest[1]):
		return "", refuse(fmt.Sprintf("%s is version %.40s, which is too old", program, number))
	}
	versions.Store(program, said)
	return program, nil
}
