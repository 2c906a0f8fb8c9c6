package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// sshCommand is OpenSSH's command line for the slow link, up to the host's name.
func (l *lab) sshCommand() []string {
	return []string{"ssh", "-F", l.sshConfig(), "-p", strconv.Itoa(l.link.Port)}
}

// ssh is the whole command line for the computer.
func (l *lab) ssh(args ...string) []string {
	return slices.Concat(l.sshCommand(), []string{l.box.Host}, args)
}

func (l *lab) coldSSH() sample {
	cost, _ := l.time(l.home, l.ssh("true")...)
	return cost
}

// controlPath is the socket of a ControlMaster, which starts on first use.
func (l *lab) controlPath() string {
	path := filepath.Join(l.box.Dir, "master") // short enough for a socket
	if l.master == nil {
		master := l.command(l.home, l.ssh("-M", "-N", "-S", path)...)
		must(master.Start())
		l.master = master
		l.await("the ControlMaster", func() bool {
			_, err := os.Stat(path)
			return err == nil
		})
	}
	return path
}

func (l *lab) warmSSH() sample { return l.overMaster(l.ssh("-S", l.controlPath(), "true")...) }

// overMaster times a command that must not open a connection of its own.
func (l *lab) overMaster(argv ...string) sample {
	return l.withoutLogin(func() sample {
		cost, _ := l.time(l.home, argv...)
		return cost
	})()
}

// withoutLogin checks that a peer uses the ControlMaster, since ssh logs in anew without a word if that has gone.
func (l *lab) withoutLogin(peer func() sample) func() sample {
	l.controlPath()
	return func() sample {
		before := l.link.Stats().Connections
		cost := peer()
		expect(l.link.Stats().Connections == before, "a peer did not use the ControlMaster")
		return cost
	}
}

// ansible notes the time of a playbook that runs true so many times, with
// pipelining, over the ControlMaster, and gathers no facts.
func (l *lab) ansible(work string, tasks int) {
	if l.noAnsible {
		return
	}
	program, err := exec.LookPath("ansible-playbook")
	if err != nil {
		l.note(work, "not installed")
		return
	}
	config := l.define("ansible.cfg", fmt.Sprintf(`[defaults]
interpreter_python = python3
remote_port = %d
local_tmp = %s
remote_tmp = %s
[ssh_connection]
pipelining = true
ssh_args = -F %q -o ControlPath=%q
`, l.link.Port, filepath.Join(l.home, ".ansible"), filepath.Join(l.box.Home, ".ansible"), l.sshConfig(), l.controlPath()))
	playbook := l.define("playbook.yml", "- hosts: all\n  gather_facts: false\n  tasks:\n"+
		strings.Join(slices.Repeat([]string{"    - command: 'true'\n"}, tasks), ""))
	cost := medians(l.few(), func() sample {
		return l.overMaster("env", "ANSIBLE_CONFIG="+config, "ANSIBLE_HOME="+filepath.Join(l.home, ".ansible"),
			program, "--inventory", l.box.Host+",", playbook)
	})[0]
	expect(cost.trips >= int64(tasks), "Ansible ran %d tasks in %d round trips", tasks, cost.trips)
	l.note(work, cost.String())
}
