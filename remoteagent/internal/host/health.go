package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
	"github.com/packetflow/packetflow/transport/daemon"
)

// health makes the checks that doctor shows.
func (h *Host) health(ctx context.Context, vars environ.Vars, usesLogin bool, root string) []jobs.Check {
	checks := []jobs.Check{h.checkSandbox(vars), checkGit(ctx, vars)}
	if usesLogin {
		login, _ := h.env.awaitLogin(ctx)
		checks = append(checks, checkLogin(login), checkPath(vars))
	}
	checks = append(checks, checkDisk(h.stateDir))
	if os.Getenv("SLURM_JOB_ID") == "" { // an allocation has no login, and must share its folder
		if usesLogin {
			checks = append(checks, h.checkSharing()...)
		}
		checks = append(checks, checkLogout(ctx, vars))
	}
	if h.whyUnconfined(vars) == nil {
		checks = append(checks, h.checkTemp()...)
	}
	if root != "" {
		checks = append(checks, h.Check(ctx, root)...)
	}
	return checks
}

func (h *Host) checkSandbox(vars environ.Vars) jobs.Check {
	name, gap := sandbox.Level()
	if err := h.whyUnconfined(vars); err != nil {
		return jobs.Check{Name: "sandbox", Level: jobs.LevelWarn, Detail: fmt.Sprintf("none: %v", err),
			Advice: "commands run only with unconfined = \"allow\" under [policy] in config.toml; Landlock comes with Linux 5.13"}
	}
	if gap != "" {
		return jobs.Check{Name: "sandbox", Level: jobs.LevelWarn, Detail: name + ": " + gap, Advice: "use Linux 6.2 or later"}
	}
	return jobs.Check{Name: "sandbox", Level: jobs.LevelOK, Detail: name}
}

// checkTemp says whether programs that ignore TMPDIR can write in /tmp. On
// macOS they are given a folder that every job may write.
func (h *Host) checkTemp() []jobs.Check {
	check := jobs.Check{Name: "/tmp", Level: jobs.LevelOK, Detail: "each job has its own"}
	var cause string
	crowded := slices.DeleteFunc(sandbox.SharedTemp(), func(dir string) bool { return !sandbox.Crowded(dir) })
	switch {
	case runtime.GOOS != "linux":
		return nil
	case !h.hasPrivateTemp():
		cause = "the kernel gives this account no mount namespace"
	case len(crowded) > 0:
		cause = fmt.Sprintf("%s has over %d entries", crowded[0], sandbox.MaxTempEntries)
	default:
		return []jobs.Check{check}
	}
	check.Level, check.Detail = jobs.LevelWarn, "read-only in jobs, since "+cause
	check.Advice = `if a program ignores TMPDIR, set writable = ["/tmp", "/var/tmp"] under [policy] in config.toml`
	return []jobs.Check{check}
}

func checkGit(ctx context.Context, vars environ.Vars) jobs.Check {
	version, err := workspace.GitVersion(ctx, vars.List())
	if err != nil {
		return jobs.Check{Name: "git", Level: jobs.LevelFail, Detail: err.Error(), Advice: "write jobs and --sync need it; other runs work"}
	}
	return jobs.Check{Name: "git", Level: jobs.LevelOK, Detail: version}
}

func checkLogin(login environ.Login) jobs.Check {
	if login.Problem != nil {
		return jobs.Check{Name: "login environment", Level: jobs.LevelWarn, Detail: login.Problem.Error(),
			Advice: "jobs may lack what your rc files set: make them finish without a terminal"}
	}
	detail := fmt.Sprintf("%d variables from %s", len(login.Vars), login.Shell)
	return jobs.Check{Name: "login environment", Level: jobs.LevelOK, Detail: detail}
}

// toolkits are the programs that rc files most often fail to put on the PATH,
// with where they are installed.
var toolkits = []string{
	"~/.nvm/versions/node/*/bin/node", "~/*conda3/condabin/conda", "~/miniforge3/condabin/conda",
	"~/.cargo/bin/cargo", "~/.local/bin/claude", "~/.local/bin/uv", "/usr/local/cuda/bin/nvcc",
}

func checkPath(vars environ.Vars) jobs.Check {
	var missed, folders []string
	for _, pattern := range toolkits {
		if found, _ := filepath.Glob(expandHome(pattern)); len(found) > 0 && !vars.Has(filepath.Base(pattern)) {
			missed = append(missed, filepath.Base(pattern))
			folders = append(folders, filepath.Dir(found[len(found)-1]))
		}
	}
	if missed == nil {
		return jobs.Check{Name: "PATH", Level: jobs.LevelOK, Detail: vars["PATH"]}
	}
	return jobs.Check{Name: "PATH", Level: jobs.LevelWarn, Detail: "installed, but not on the PATH of jobs: " + strings.Join(missed, ", "),
		Advice: fmt.Sprintf("set under %s in config.toml:\nenv.PATH = %q", jobs.ComputerTable, strings.Join(folders, ":")+":$PATH")}
}

// checkSharing speaks only if daemons of other hosts have used the state folder.
func (h *Host) checkSharing() []jobs.Check {
	others := slices.DeleteFunc(daemon.Hosts(h.stateDir), func(host string) bool { return host == h.self.Host })
	if len(others) == 0 {
		return nil
	}
	return []jobs.Check{{Name: "shared home", Level: jobs.LevelOK,
		Detail: fmt.Sprintf("%s shares the state folder with %s, and only the host that started a job can follow it",
			h.self.Host, strings.Join(others, ", ")),
		Advice: "if this computer's address leads to any of them in turn, add one by its own name"}}
}

func checkDisk(dir string) jobs.Check {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return jobs.Check{Name: "disk", Level: jobs.LevelWarn, Detail: fmt.Sprintf("cannot measure %s: %v", dir, err)}
	}
	free := disk.Bavail * uint64(disk.Bsize)
	check := jobs.Check{Name: "disk", Level: jobs.LevelOK, Detail: fmt.Sprintf("%.1f GiB free in %s", float64(free)/(1<<30), dir)}
	if free < 1<<30 {
		check.Level, check.Advice = jobs.LevelWarn, "make room, with `packetflow workflows prune` for one, or choose another --state-dir"
	}
	if free < 16<<20 {
		check.Level = jobs.LevelFail
	}
	return check
}

// checkLogout asks logind itself, since the default differs between systems.
func checkLogout(ctx context.Context, vars environ.Vars) jobs.Check {
	property := func(name string) string {
		value, _ := query(ctx, vars, "busctl", "get-property",
			"org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager", name)
		return value
	}
	check := jobs.Check{Name: "logout", Level: jobs.LevelOK, Detail: "jobs go on after you log out"}
	if property("KillUserProcesses") != "b true" {
		return check
	}
	user := vars["USER"]
	excluded, only := property("KillExcludeUsers"), property("KillOnlyUsers")
	isExcluded := strings.Contains(excluded, strconv.Quote(user))
	isRootByDefault := excluded == "as 0" && os.Geteuid() == 0 // an empty list spares root
	onlyOthers := strings.Contains(only, `"`) && !strings.Contains(only, strconv.Quote(user))
	if isExcluded || isRootByDefault || onlyOthers {
		return check
	}
	check.Level = jobs.LevelWarn
	check.Detail = "logind has KillUserProcesses on, so jobs end when the connection that started the agent does"
	check.Advice = "ask an administrator to add " + user + " to KillExcludeUsers in /etc/systemd/logind.conf"
	if _, err := os.Stat(filepath.Join("/var/lib/systemd/linger", user)); err != nil {
		check.Advice += ", and run `loginctl enable-linger`"
	}
	return check
}

// query returns what a program that only reports has printed.
func query(ctx context.Context, vars environ.Vars, program string, args ...string) (string, error) {
	path, err := vars.LookPath(program, "/")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.WaitDelay = vars.List(), time.Second
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
