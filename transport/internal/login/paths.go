package login

import (
	"cmp"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
)

// path resolves a path against the client's HOME. ssh has already expanded
// some against the account's, and those move too. Without a HOME they lead nowhere.
func (s *settings) path(path string) string {
	home := cmp.Or(s.home, os.DevNull)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if name, rest, _ := strings.Cut(path, "/"); strings.HasPrefix(name, "~") {
		if owner, err := user.Lookup(name[1:]); err == nil {
			path = filepath.Join(owner.HomeDir, rest)
		}
	}
	if rest, ok := strings.CutPrefix(path, filepath.Join(account().HomeDir, ".ssh")+"/"); ok {
		return filepath.Join(home, ".ssh", rest)
	}
	return path
}

// expand replaces the tokens that `ssh -G` leaves in place.
func (s *settings) expand(text string, auth Auth) string {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	values := map[string]string{
		"%%": "%", "%h": s.get("hostname"), "%p": s.get("port"), "%r": s.get("user"), "%n": s.alias,
		"%k": cmp.Or(s.get("hostkeyalias"), s.alias), "%d": s.home, "%u": account().Username,
		"%i": strconv.Itoa(os.Getuid()), "%l": local, "%L": short,
	}
	maps.Copy(values, s.learned)
	return token().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '$' {
			return cmp.Or(auth.getenv(match[2:len(match)-1]), match)
		}
		if value, known := values[match]; known {
			return value
		}
		return match
	})
}

// files lists the paths of an option that may be given many times.
func (s *settings) files(name string, auth Auth) (paths []string) {
	for _, value := range s.options[name] {
		if value != "none" {
			paths = append(paths, s.file(value, auth))
		}
	}
	return paths
}

// file is the path that an option's value names. As for ssh, a relative one
// starts from the folder that the user is in.
func (s *settings) file(value string, auth Auth) string {
	path := s.path(s.expand(value, auth))
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmp.Or(auth.getenv("PWD"), s.home), path)
	}
	return path
}

// list splits an option's paths, which ssh prints on one line without quotes.
func (s *settings) list(name string) (paths []string) {
	for word := range strings.FieldsSeq(s.get(name)) {
		if last := len(paths) - 1; last >= 0 && word[0] != '/' && word[0] != '~' {
			paths[last] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	for i := range paths {
		paths[i] = s.path(paths[i])
	}
	return paths
}

func account() user.User {
	if me, err := user.Current(); err == nil {
		return *me
	}
	return user.User{}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
