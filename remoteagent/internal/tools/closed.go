package tools

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// What the file tools keep out of when they read outside the project. A model
// that hunts for a dependency must not send a key to its provider on the way.
var (
	closedPaths = []string{
		"/proc", "/sys", "/run/secrets", "/var/run/secrets", "/run/credentials", "/run/user",
		"/etc/shadow", "/etc/gshadow", "/etc/environment", "/etc/ssh", "/etc/ssl/private", "/etc/munge",
	}
	// closedInHome lie in the home folder, where every hidden file is closed too:
	// those are profiles, histories and tokens.
	closedInHome = []string{
		".config", ".docker", ".claude", ".codex", ".gemini", ".mozilla", ".pki", ".oci", ".kaggle", ".terraform.d", ".subversion",
		".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
		".local/share/keyrings", ".local/share/opencode", ".local/share/fish", "Library/Keychains", "Library/Application Support",
	}
	// closedVariables move one of those elsewhere.
	closedVariables = []string{
		"XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "GNUPGHOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DOCKER_CONFIG", "KUBECONFIG", "NETRC",
		"AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "HF_TOKEN_PATH", "PASSWORD_STORE_DIR",
	}
	// closedFolders and closedFiles are closed wherever they lie.
	closedFolders = []string{".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store", ".git"}
	closedFiles   = []string{
		"*.env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "credentials", "credentials.toml",
		"credentials.json", "token", "stored_tokens", "id_rsa", "id_ecdsa", "id_ed25519", "id_*_sk", "*.pem", "*.key", "*.p12", "*.pfx",
		"*.tfstate", "*.tfstate.backup",
	}
)

// closed is the set of paths that are closed to one job, each also by its real
// path. They are in lower case, which macOS takes for the same name.
type closed map[string]bool

func closedTo(t task.Task) closed {
	paths := slices.Concat(closedPaths, t.Place().State)
	for _, name := range closedVariables {
		paths = append(paths, filepath.SplitList(t.Getenv(name))...)
	}
	home := homeOf(t)
	for _, name := range slices.Concat(closedInHome, closedFolders) {
		paths = append(paths, filepath.Join(home, name))
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		path := filepath.Join(home, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") && !isFolder(path) {
			paths = append(paths, path)
		}
	}
	c := closed{}
	for _, path := range paths {
		if filepath.IsAbs(path) {
			c[strings.ToLower(filepath.Clean(path))] = true
			c[strings.ToLower(realPath(path))] = true
		}
	}
	return c
}

func homeOf(t task.Task) string {
	own, _ := os.UserHomeDir()
	return cmp.Or(t.Getenv("HOME"), own)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// covers reports whether an absolute path, or a folder above it, is closed.
func (c closed) covers(path string) bool {
	for folder := isFolder(path); path != "/"; path, folder = filepath.Dir(path), true {
		if c.has(path, folder) {
			return true
		}
	}
	return false
}

// has reports whether the path itself is closed.
func (c closed) has(path string, folder bool) bool {
	path = strings.ToLower(path)
	name := filepath.Base(path)
	if c[path] || strings.HasPrefix(name, sandbox.TempPrefix) {
		return true
	}
	if folder {
		return slices.Contains(closedFolders, name)
	}
	return slices.ContainsFunc(closedFiles, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name) // the patterns are valid
		return matches
	})
}
