package spec

import "fmt"

// The limits on a workflow. docs/workflows.md states them for users.
const (
	// MaxScriptSize bounds a script, in bytes.
	MaxScriptSize = 512 << 10
	// MaxFileSize bounds a TOML file, in bytes. No workflow file is larger,
	// so a file system given to Find may stop reading one byte past it.
	MaxFileSize = 1 << 20

	maxFanOut     = 4096
	maxRetries    = 100
	maxGPUs       = 1024 // as jobs.MaxGPUs, which this package may not import
	maxPromptSize = 16 << 20
)

func tooLarge(what string, limit int) error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit >= 1<<20 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return fmt.Errorf("%s is over the limit of %s; keep bulky text in files that the jobs read", what, size)
}
