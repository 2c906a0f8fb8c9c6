package sshd

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func (s *Server) openSSH() ([]string, error) {
	program, err := find("/usr/sbin/sshd", "sshd")
	if err != nil {
		return nil, err
	}
	setEnv := "SetEnv" // sshd reads one such line, and a name's first value
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, pair := range slices.Concat(s.opts.Env, []string{"HOME=" + s.Home, "PATH=" + Path, "SHELL=" + s.opts.Shell}) {
		setEnv += ` "` + escape.Replace(pair) + `"`
	}
	password := "no"
	if s.opts.Password {
		password = "yes"
	}
	lines := slices.Concat(s.opts.Config, []string{
		"ListenAddress " + s.Addr(),
		"HostKey " + s.path("host_ed25519"),
		"HostKey " + s.path("host_ecdsa"),
		"AuthorizedKeysFile " + s.authorizedKeys(),
		"PasswordAuthentication " + password,
		"KbdInteractiveAuthentication no",
		"PermitRootLogin yes",
		"PermitUserRC no",
		"StrictModes no",
		"PidFile none",
		"LogLevel VERBOSE",
		setEnv,
	})
	// Newer servers shut out an address whose logins fail, as tests' do.
	if exec.Command(program, "-G", "-f", "/dev/null", "-o", "PerSourcePenalties=no").Run() == nil {
		lines = append(lines, "PerSourcePenalties no")
	}
	sftp := "internal-sftp"
	if !s.isolated {
		// The account is the real one, so move each session out of its home.
		lines = append(lines, `ForceCommand cd && exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"`)
		if sftp, err = find("/usr/lib/openssh/sftp-server", "/usr/libexec/sftp-server", "/usr/libexec/openssh/sftp-server"); err != nil {
			return nil, err
		}
		if os.Getuid() == 0 {
			_ = os.Mkdir("/run/sshd", 0o755) // sshd says so if it needs this and it is missing
		}
	}
	if !s.opts.NoSFTP {
		lines = append(lines, "Subsystem sftp "+sftp)
	}
	return []string{program, "-D", "-e", "-f", s.path("sshd_config")}, s.write("sshd_config", 0o600, lines...)
}

func (s *Server) dropbear() ([]string, error) {
	program, err := find("/usr/sbin/dropbear", "dropbear")
	if err != nil {
		return nil, err
	}
	convert, err := find("dropbearconvert", "/usr/lib/dropbear/dropbearconvert")
	if err != nil {
		return nil, err
	}
	key := s.path("host_dropbear")
	if out, err := exec.Command(convert, "openssh", "dropbear", s.path("host_ed25519"), key).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("dropbearconvert: %w: %s", err, out)
	}
	argv := []string{program, "-F", "-E", "-e", "-m", "-r", key, "-p", s.Addr(), "-P", s.path("pid")}
	if !s.opts.Password {
		argv = append(argv, "-s")
	}
	return argv, nil
}
