package scriptflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/spec"
)

const maxDefinition = 256 << 10

// definition is an agent type or a skill: Markdown, with YAML front matter.
type definition struct {
	Tools           names  `yaml:"tools"`
	DisallowedTools names  `yaml:"disallowedTools"`
	Model           string `yaml:"model"`
	Effort          string `yaml:"effort"`
	MaxTurns        int    `yaml:"maxTurns"`

	body     string
	readOnly bool
	// file and scope say where it was found.
	file  string
	scope spec.Scope
}

// names is a YAML list, or one string with commas.
type names []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(n))
	}
	for name := range strings.SplitSeq(node.Value, ",") {
		name = strings.TrimSpace(name)
		if name != "" && name != "*" {
			*n = append(*n, name)
		}
	}
	return nil
}

var builtinTypes = map[string]*definition{
	"general-purpose": {},
	"Explore": {readOnly: true, body: "You are exploring the project, and change nothing. " +
		"Search widely, read only what bears on the question, and report what you found with paths and lines."},
	"Plan": {readOnly: true, body: "You are planning a change, and make none. " +
		"Study the code, then give the steps in order, the files that each one touches, and the risks."},
}

// agentType finds an agent type. A file comes before a built-in of its name.
func (s *script) agentType(ctx context.Context, name string) (*definition, error) {
	if name == "" {
		return &definition{}, nil
	}
	found, err := s.readDefinition(ctx, name, "agents/"+name+".md")
	switch {
	case found != nil || err != nil:
		return found, err
	case builtinTypes[name] != nil:
		return builtinTypes[name], nil
	case s.source.ClaudeCompatible():
		s.notice("the agent type %.80q was not found, so its calls use general-purpose", name)
		return &definition{}, nil
	}
	advice := "define it in .claude/agents/NAME.md or .zcode/agents/NAME.md"
	if near := spec.Nearest(name, s.typeNames(ctx)); near != "" {
		advice = fmt.Sprintf("did you mean %q?", near)
	}
	return nil, refusef(kindInvalid, "unknown agentType %.80q: %s", name, advice)
}

// typeNames lists the agent types that can be listed, for a hint.
func (s *script) typeNames(ctx context.Context) []string {
	known := slices.Sorted(maps.Keys(builtinTypes))
	for _, layer := range s.layers(ctx) {
		for _, folder := range folders {
			files, _ := fs.ReadDir(layer.FS, folder+"/agents")
			for _, file := range files {
				known = append(known, strings.TrimSuffix(file.Name(), ".md"))
			}
		}
	}
	return known
}

// skill finds a skill.
func (s *script) skill(ctx context.Context, name string) (*definition, error) {
	found, err := s.readDefinition(ctx, name, "skills/"+name+"/SKILL.md")
	if found == nil && err == nil {
		err = refusef(kindInvalid, "unknown skill %.80q: define it in .claude/skills/NAME/SKILL.md or .zcode/skills/NAME/SKILL.md", name)
	}
	return found, err
}

// asInstructions tells a model to use a skill.
func (d *definition) asInstructions(name string) string {
	where := ""
	if d.scope != spec.ScopeUser {
		where = fmt.Sprintf(", whose files are in the project's %s", path.Dir(d.file))
	}
	return fmt.Sprintf("Use the skill %q%s:\n\n%s", name, where, d.body)
}

// folders hold a scope's agent types and skills.
var folders = []string{".zcode", ".claude"}

// readDefinition reads a file from the first of the script's scopes that has it. It
// returns nil if none does.
func (s *script) readDefinition(ctx context.Context, name, file string) (*definition, error) {
	if found, ok := s.definitions[file]; ok || !fs.ValidPath(name) {
		return found, nil
	}
	for _, layer := range s.layers(ctx) {
		for _, folder := range folders {
			data, err := fs.ReadFile(layer.FS, folder+"/"+file)
			if absent(err) {
				continue
			}
			var found *definition
			if err == nil {
				found, err = parseDefinition(data)
			}
			if err != nil {
				return nil, refusef(kindInvalid, "%s: %w", path.Join(layer.Dir, folder, file), err)
			}
			found.file, found.scope = folder+"/"+file, layer.Scope
			s.definitions[file] = found
			return found, nil
		}
	}
	s.definitions[file] = nil
	return nil, nil
}

// absent also covers a folder such as .claude being a plain file.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

var (
	frontMatter = lazy.Regexp(`(?ms)\A(---[ \t]*\n.*?)^---[ \t]*$`)
	// description is prose that nothing here reads, and often not valid YAML.
	description = lazy.Regexp(`(?m)^description:.*(\n([ \t].*)?$)*`)
)

func parseDefinition(data []byte) (*definition, error) {
	if len(data) > maxDefinition {
		return nil, fmt.Errorf("the file is over the limit of %d KiB", maxDefinition>>10)
	}
	text, err := spec.Text(data)
	if err != nil {
		return nil, err
	}
	found := &definition{}
	if match := frontMatter().FindStringSubmatch(text); match != nil {
		blank := func(prose string) string { return strings.Repeat("\n", strings.Count(prose, "\n")) }
		if err := yaml.Unmarshal([]byte(description().ReplaceAllStringFunc(match[1], blank)), found); err != nil {
			return nil, fmt.Errorf("the front matter is not valid: %w", err)
		}
		text = text[len(match[0]):]
	}
	found.body = strings.TrimSpace(text)
	return found, nil
}
