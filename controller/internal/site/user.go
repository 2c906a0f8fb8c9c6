package site

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/placement"
)

// User is who makes a request. It is kept in memory only.
type User struct {
	// Dir is the folder that the command was given in.
	Dir string
	Env config.Env
	// Computer is that of a remote session, which every request inherits.
	Computer string
	// Session names the session, whose inline scripts are kept together.
	Session string
	// Conversation is set when the user is that conversation's agent, which works in Root.
	Conversation, Root string

	// Notice tells the user what a request is waiting for.
	Notice func(text string)
	// Ask puts a login's question to the user. It is nil if nobody could answer.
	Ask func(context.Context, api.Prompt) (string, error)
}

// Login is what the user brings to a connection.
func (u User) Login() placement.Login {
	login := placement.Login{Env: u.Env, Notice: u.Notice}
	if u.Ask == nil {
		return login
	}
	login.Prompt = func(ctx context.Context, p placement.Prompt) (string, error) {
		if p.Kind == "notice" {
			u.Notice(p.Text)
			return "", nil
		}
		return u.Ask(ctx, api.Prompt{Text: p.Text, Secret: p.Secret})
	}
	return login
}

// Project is the git repository around the user's folder, or else that folder.
func (u User) Project() string {
	dir := resolved(u.Dir)
	for top := dir; ; top = filepath.Dir(top) {
		if isRepository(top) {
			return top
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Path makes a path that the user typed absolute.
func (u User) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(u.Env.Get("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(u.Dir, path)
}
