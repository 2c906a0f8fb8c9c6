package mcptools

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxName is the longest name of a tool or a property that every model service takes.
	maxName        = 64
	maxDescription = 8 << 10
	maxSchema      = 64 << 10
)

// Lent is what one of a job's tools stands for. It is stored with the job.
type Lent struct {
	config.ServerTool
	// Renamed gives the server's name for each property that the model knows by another.
	Renamed map[string]string `json:"renamed,omitempty"`
}

// listed is a tool as its server describes it.
type listed struct {
	config.ServerTool
	description string
	// schema is empty if it is over maxSchema.
	schema string
}

// keep takes from a tool what a model may be told of it: bounded, and without the server's tokens.
func (t target) keep(tool *mcp.Tool) listed {
	kept := listed{ServerTool: config.ServerTool{Server: t.name, Tool: tool.Name}}
	kept.description = jobs.Clip(t.redact(cmp.Or(tool.Description, tool.Title, tool.Name)), maxDescription)
	schema, _ := json.Marshal(tool.InputSchema) // it was decoded from JSON
	if len(schema) <= maxSchema {
		kept.schema = t.redact(string(schema))
	}
	return kept
}

// word describes the tool as the model service behind a driver accepts it.
func (l listed) word(driver jobs.Driver) (jobs.Tool, Lent, error) {
	if l.schema == "" {
		return jobs.Tool{}, Lent{}, fmt.Errorf("the schema of %.80q is over the limit of %d KiB: name other tools in place of it",
			l.ServerTool, maxSchema>>10)
	}
	name, room := l.String(), maxName
	switch driver {
	case jobs.DriverClaude:
		room -= len("mcp__packetflow__") // which it puts before each lent tool
	case jobs.DriverCodex:
		name = "mcp_" + l.Server + "__" + l.Tool // it keeps mcp__ for servers of its own
	}
	tool := jobs.Tool{Name: plainName(name, notInToolName(), room), Description: l.description}
	if tool.Name != l.String() {
		tool.Description = fmt.Sprintf("This is %.200s. %s", l.ServerTool, tool.Description)
	}
	lent := Lent{ServerTool: l.ServerTool}
	tool.Parameters, lent.Renamed = plainSchema(l.schema)
	return tool, lent, nil
}

var (
	notInToolName     = lazy.Regexp(`[^A-Za-z0-9_-]`)
	notInPropertyName = lazy.Regexp(`[^A-Za-z0-9_.-]`)
)

// plainName fits a name to a service's rules. One that has to change ends in a hash of
// itself, so it differs from all others, and does not depend on which others there are.
func plainName(name string, forbidden *regexp.Regexp, room int) string {
	plain := forbidden.ReplaceAllString(name, "_")
	if plain == name && name != "" && len(name) <= room {
		return name
	}
	mark := fmt.Sprintf("_%.4x", sha256.Sum256([]byte(name)))
	return plain[:min(len(plain), room-len(mark))] + mark
}
