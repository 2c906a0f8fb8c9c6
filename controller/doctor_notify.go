package controller

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// checkNotify sends nothing and runs nothing. It repeats no part of the URL, nor
// the command's arguments, which may hold one.
func checkNotify(s *site.Site) (checks []jobs.Check) {
	if s.Settings.Notify.URL != "" {
		checks = append(checks, checkNotifyURL(s))
	}
	if s.Settings.Notify.Command != nil {
		checks = append(checks, checkNotifyCommand(s))
	}
	return checks
}

func checkNotifyURL(s *site.Site) jobs.Check {
	set := s.Settings.Notify
	check := jobs.Check{Name: "notify.url", Level: jobs.LevelOK}
	check.Detail = fmt.Sprintf("well formed, and gets notices as %s; none was sent to try it", cmp.Or(set.Format, "json"))
	switch loopback := config.IsLoopback(set.URL); {
	case loopback && !s.Computer.IsLocal():
		check.Level, check.Detail = jobs.LevelWarn, "an address on this machine, so a hand-off to another machine is refused"
		check.Advice = "give one that " + s.Computer.Name + " can reach, or use notify.command"
	case !loopback && strings.HasPrefix(strings.ToLower(set.URL), "http:"):
		check.Level, check.Detail = jobs.LevelWarn, "plain http, so anyone on the way can read the address and the notices"
		check.Advice = "use https"
	}
	return check
}

func checkNotifyCommand(s *site.Site) jobs.Check {
	program := s.Settings.Notify.Command[0]
	check := jobs.Check{Name: "notify.command", Level: jobs.LevelOK, Detail: program + " is there; it was not run"}
	switch {
	case canRun(program, s.User.Env):
		if !s.Computer.IsLocal() && s.Settings.Notify.URL == "" {
			check.Advice = "it runs on this machine: to hear of a handed-off run while that is off, set notify.url"
		}
	case strings.ContainsAny(program, " \t"):
		check.Level, check.Detail = jobs.LevelWarn, "its first item has a space in it, and names no program"
		check.Advice = `give the program and each argument apart, as in ["notify-send", "packetflow"]`
	default:
		check.Level, check.Detail = jobs.LevelWarn, fmt.Sprintf("%q cannot be run, so it gets no notice", program)
		check.Advice = "put it on your PATH, or give its whole path in " + s.Settings.Path
	}
	return check
}

// canRun looks for a program as a notice's delivery does: on the user's PATH, from their home folder.
func canRun(program string, env config.Env) bool {
	folders := []string{""}
	if !strings.Contains(program, "/") {
		folders = filepath.SplitList(env.Get("PATH"))
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		path := filepath.Join(folder, program)
		if !filepath.IsAbs(path) {
			path = filepath.Join(env.Get("HOME"), path)
		}
		_, err := exec.LookPath(path)
		return err == nil
	})
}
