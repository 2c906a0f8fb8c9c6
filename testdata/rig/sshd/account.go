package sshd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
)

// Password is the account's password under Options.Password.
const Password = "open sesame"

const (
	passwordHash    = "$6$packetflow$6dwhARnnKqGHjdAVejAF/LngaPWqWAcGLR3W8J3bsnsy6AwTBsEUMfB2BjDlRMJb244WuaYv4LQu8UAs516dj/"
	unprivilegedUID = 54321
)

// canIsolate reports whether a process may have mounts of its own.
var canIsolate = sync.OnceValue(func() bool {
	argv := isolate("mount --bind /etc/passwd /etc/passwd", []string{"true"})
	return exec.Command(argv[0], argv[1:]...).Run() == nil
})

// isolate wraps argv so that it runs in a new mount namespace, after script.
func isolate(script string, argv []string) []string {
	if os.Getuid() == 0 {
		return append([]string{"unshare", "--mount", "sh", "-ec", script + "\nexec \"$@\"", "sh"}, argv...)
	}
	return append([]string{
		"unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-ec",
		script + "\nexec setpriv --inh-caps=-all --ambient-caps=-all \"$@\"", "sh",
	}, argv...)
}

// makeAccount writes the account files that the server sees in place of the
// machine's. Without a namespace the server uses the current account.
func (s *Server) makeAccount() error {
	bash, _ := find("/bin/bash", "/bin/sh")
	s.opts.Shell = cmp.Or(s.opts.Shell, bash)
	s.isolated = canIsolate()
	s.User = "tester"
	s.UID = os.Getuid()
	gid := os.Getgid()
	other := s.opts.Unprivileged && s.UID == 0
	if other {
		s.UID, gid = unprivilegedUID, unprivilegedUID
	}
	if !s.isolated {
		if other || s.opts.Dropbear || s.opts.Password {
			return fmt.Errorf("a mount namespace for the server's own account is %w", ErrUnavailable)
		}
		me, err := user.Current()
		if err != nil {
			return err
		}
		s.User = me.Username
	}
	hash := "*"
	if s.opts.Password {
		hash = passwordHash
	}
	return errors.Join(
		os.Chmod(s.Dir, 0o755),
		os.Mkdir(s.Home, 0o700),
		os.Mkdir(s.path("home/.ssh"), 0o700),
		os.WriteFile(s.authorizedKeys(), nil, 0o600),
		os.Chown(s.Home, s.UID, gid),
		os.Chown(s.path("home/.ssh"), s.UID, gid),
		os.Chown(s.authorizedKeys(), s.UID, gid),
		os.Mkdir(s.path("pam.d"), 0o755),
		s.write("pam.d/sshd", 0o644,
			"auth required pam_unix.so nodelay", "account required pam_permit.so", "session required pam_permit.so"),
		s.write("shells", 0o644, s.opts.Shell),
		s.write("passwd", 0o644,
			fmt.Sprintf("%s:%s:%d:%d::%s:%s", s.User, hash, s.UID, gid, s.Home, s.opts.Shell),
			"root:*:0:0::/nonexistent:/bin/false",
			"sshd:*:65533:65534::/run/sshd:/bin/false",
			"nobody:*:65534:65534::/nonexistent:/bin/false"),
	)
}

func (s *Server) mountScript() string {
	lines := []string{"mount --bind passwd /etc/passwd"}
	if s.opts.Password {
		lines = append(lines, "[ ! -d /etc/pam.d ] || mount --bind pam.d /etc/pam.d")
	}
	if s.opts.Dropbear {
		lines = append(lines, "mount --bind shells /etc/shells")
		if s.opts.NoSFTP { // its path is compiled into Dropbear
			lines = append(lines, "[ ! -e /usr/lib/sftp-server ] || mount --bind /dev/null /usr/lib/sftp-server")
		}
	} else if os.Getuid() == 0 {
		lines = append(lines, "[ -d /run/sshd ] || { mount -n -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; }")
	}
	return strings.Join(lines, "\n")
}

func (s *Server) write(name string, mode os.FileMode, lines ...string) error {
	return os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), mode)
}
