package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// cache is where a tool keeps downloads and build products.
type cache struct {
	// variable, if set in the job, stands in for the folder inHome.
	variable, inHome string
	// parts, if any, are the only entries to grant: the rest are programs or settings.
	parts []string
	// files says that the parts are files.
	files bool
	// users are the programs for which a missing folder is made, since they
	// could not make it themselves in the sandbox.
	users []string
	// signs are files of a project that have it made too. Such a project fetches
	// the program itself, as ./gradlew does.
	signs []string
}

var toolCaches = []cache{
	{variable: "XDG_CACHE_HOME", inHome: ".cache", users: []string{"sh"}},
	{inHome: ".cache"},
	{inHome: "Library/Caches"},
	{variable: "GOCACHE", users: []string{"go"}},
	{variable: "GOMODCACHE", users: []string{"go"}},
	{variable: "GOPATH", inHome: "go", parts: []string{"pkg"}, users: []string{"go"}},
	{variable: "npm_config_cache", inHome: ".npm", users: []string{"npm"}},
	{variable: "NPM_CONFIG_CACHE", users: []string{"npm"}},
	{variable: "PNPM_HOME", inHome: ".local/share/pnpm", parts: []string{"store"}, users: []string{"pnpm"}},
	{inHome: "Library/pnpm/store"},
	{variable: "YARN_CACHE_FOLDER", inHome: ".yarn/berry", users: []string{"yarn"}},
	{variable: "BUN_INSTALL_CACHE_DIR", inHome: ".bun/install/cache", users: []string{"bun"}},
	{variable: "DENO_DIR", users: []string{"deno"}},
	{variable: "PIP_CACHE_DIR", users: []string{"pip", "pip3"}},
	{variable: "UV_CACHE_DIR", users: []string{"uv"}},
	{variable: "CARGO_HOME", inHome: ".cargo", parts: []string{"registry", "git"}, users: []string{"cargo"}},
	// Cargo goes on without a lock that it cannot make, and jobs would then unpack over one another.
	{
		variable: "CARGO_HOME", inHome: ".cargo", parts: []string{".package-cache", ".package-cache-mutate"},
		files: true, users: []string{"cargo"},
	},
	{variable: "CARGO_HOME", inHome: ".cargo", parts: []string{".global-cache"}, files: true},
	{variable: "CARGO_TARGET_DIR", users: []string{"cargo"}},
	{variable: "CCACHE_DIR", inHome: ".ccache"},
	{variable: "SCCACHE_DIR"},
	{inHome: ".m2/repository", users: []string{"mvn", "java"}, signs: []string{"mvnw"}},
	{variable: "MAVEN_USER_HOME", inHome: ".m2", parts: []string{"wrapper"}, users: []string{"java"}, signs: []string{"mvnw"}},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle", users: []string{"gradle", "java"}, signs: []string{"gradlew"}},
	{variable: "NUGET_PACKAGES", inHome: ".nuget/packages", users: []string{"dotnet"}},
	{variable: "CUDA_CACHE_PATH", inHome: ".nv", users: []string{"nvidia-smi"}},
	{variable: "TRITON_CACHE_DIR", inHome: ".triton", users: []string{"nvidia-smi"}},
	{variable: "TORCHINDUCTOR_CACHE_DIR"},
	{variable: "TORCH_HOME"},
	{variable: "HF_HOME"},
	{variable: "HF_HUB_CACHE"},
}

func (j Job) caches() (paths []string) {
	for _, c := range toolCaches {
		var usual string
		if home := j.Getenv("HOME"); home != "" && c.inHome != "" {
			usual = filepath.Join(home, c.inHome)
		}
		// GOPATH is a list, whose first entry has the cache.
		dirs := filepath.SplitList(cmp.Or(j.Getenv(c.variable), usual))
		if len(dirs) == 0 || !filepath.IsAbs(dirs[0]) {
			continue
		}
		parts := c.parts
		if parts == nil {
			parts = []string{"."}
		}
		for _, part := range parts {
			path := filepath.Join(dirs[0], part)
			if exists(path) || j.needs(c) && c.make(path) == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// make creates one of the cache's paths. A file's folder must exist.
func (c cache) make(path string) error {
	if !c.files {
		return os.MkdirAll(path, 0o755)
	}
	file, err := os.OpenFile(path, os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// needs reports whether the job may run a program that uses the cache.
func (j Job) needs(c cache) bool {
	inProject := func(sign string) bool {
		return slices.ContainsFunc(j.Dirs, func(dir string) bool { return exists(filepath.Join(dir, sign)) })
	}
	return slices.ContainsFunc(c.signs, inProject) || slices.ContainsFunc(c.users, j.Installed)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
