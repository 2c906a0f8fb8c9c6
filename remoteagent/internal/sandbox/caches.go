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
	// users are the programs for which a missing folder is made, since they
	// could not make it themselves in the sandbox.
	users []string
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
	{variable: "CARGO_HOME", inHome: ".cargo", parts: []string{".package-cache", ".package-cache-mutate", ".global-cache"}},
	{variable: "CARGO_TARGET_DIR", users: []string{"cargo"}},
	{variable: "CCACHE_DIR", inHome: ".ccache"},
	{variable: "SCCACHE_DIR"},
	{inHome: ".m2/repository", users: []string{"mvn"}},
	{variable: "GRADLE_USER_HOME", inHome: ".gradle"},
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
			if _, err := os.Stat(path); err == nil ||
				slices.ContainsFunc(c.users, j.Installed) && os.MkdirAll(path, 0o755) == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
