package mcptools

import (
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// target is all that it takes to reach one server.
type target struct {
	config.Server
	// name is the server's, and file the config.toml that has it.
	name, file string
	env        config.Env
	keeper     []string
}

func (t target) checkTokens() error {
	for _, name := range t.Tokens() {
		if t.env.Get(name) == "" {
			return t.errorf("needs %s, which is not set: export it", name)
		}
	}
	return nil
}

// errorf says something about the server, without its tokens.
func (t target) errorf(format string, args ...any) error {
	return jobs.Errorf(jobs.CodeInvalid, "the MCP server %q %s", t.name, t.redact(fmt.Sprintf(format, args...)))
}
