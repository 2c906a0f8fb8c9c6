package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Job is what a Policy is made from.
type Job struct {
	// Grants are the paths that the job is meant to write.
	Grants []string
	// Guarded folders stay read-only inside a grant or a cache. A grant inside
	// one of them holds.
	Guarded []string
	// Keep, if set, is the job's own folder, and asks for private temp folders.
	Keep string
	// Dirs are the folders whose files tell which tools the project uses.
	Dirs []string
	// Getenv reads the job's environment.
	Getenv func(string) string
	// Installed reports whether a program is on the job's PATH.
	Installed func(program string) bool
}

// services are the sockets that name look-ups, logging, GPUs, Slurm and test
// databases need. Those of Docker and the session bus would undo the sandbox.
var services = []string{
	"/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/systemd/journal",
	"/var/lib/sss/pipes", "/run/nvidia-persistenced", "/run/nvidia-fabricmanager", "/tmp/nvidia-mps",
	"/run/munge", "/run/postgresql", "/run/mysqld",
}

// Policy confines the job. split lists the grants that hold a guarded folder:
// what is in them stays writable, but they can get no new entry.
func (j Job) Policy() (policy Policy, split []string) {
	guarded := resolve(j.Guarded)
	policy.Confine = true
	policy.Guarded = guarded
	for _, grant := range resolve(j.Grants) {
		if holdsAny(grant, guarded) {
			split = append(split, grant)
		}
		policy.Writable = append(policy.Writable, around(grant, guarded)...)
	}
	for _, cache := range resolve(append(j.caches(), "/dev/shm", "/dev/mqueue")) {
		if !holdsAny(cache, guarded) {
			policy.Writable = append(policy.Writable, cache)
		}
	}
	// CUDA names its threads by writing under /proc.
	for _, devices := range resolve([]string{"/dev", "/proc"}) {
		policy.Devices = append(policy.Devices, around(devices, guarded)...)
	}
	policy.Sockets = resolve(append(slices.Clip(services), j.Getenv("SSH_AUTH_SOCK")))
	if j.Keep != "" {
		policy.Keep = j.Keep
		policy.Private = policy.privateTemp()
	}
	return policy, slices.DeleteFunc(split, func(dir string) bool { return slices.Contains(policy.Private, dir) })
}

// allows reports whether a real path is, or lies below, one that is Writable.
func (p Policy) allows(path string) bool { return within(path, p.Writable) }

// within reports whether path is one of the folders or lies below one.
func within(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return holdsAny(dir, []string{path}) })
}

// The modes of access(2).
const (
	mayEnter = 1
	mayWrite = 2
	mayRead  = 4
)

// permitted reports whether the agent itself has this access to a path.
func permitted(path string, mode uint32) bool { return syscall.Access(path, mode) == nil }

// resolve returns the real paths of those that are absolute and exist.
func resolve(paths []string) (resolved []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		if real, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(resolved, real) {
			resolved = append(resolved, real)
		}
	}
	return resolved
}

// holdsAny reports whether one of the paths is dir or lies below it.
func holdsAny(dir string, paths []string) bool {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path+"/", prefix) })
}

// around covers all of path except the guarded folders in it, since Landlock
// can only add rights.
func around(path string, guarded []string) (parts []string) {
	if !holdsAny(path, guarded) {
		return []string{path}
	}
	if slices.Contains(guarded, path) {
		return nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			parts = append(parts, around(filepath.Join(path, entry.Name()), guarded)...)
		}
	}
	return parts
}
