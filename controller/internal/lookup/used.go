package lookup

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/internal/lazy"
)

// Used is the text of the files that a script seems to use, by name. It tells
// which keys a run will need, before the laptop leaves. Only running the script
// can tell for certain, and a key that was not foreseen is waited for.
type Used map[string]string

// UsedBy gives a run's script, and each bundled file whose name stands
// in quotes there or in another of those.
func UsedBy(m *manifest.Manifest) Used {
	used := Used{"script.js": string(m.Definition.Data)}
	rest := maps.Clone(m.Found.Files)
	for count := 0; count < len(used); {
		count = len(used)
		text := used.Text()
		for name, file := range rest {
			if mentions(text, name) {
				used[name] = string(file.Data)
				delete(rest, name)
			}
		}
	}
	return used
}

// mentions reports whether a text has, in quotes, the name that a file is called by.
func mentions(text, fileName string) bool {
	_, file, _ := strings.Cut(fileName, ":")
	base := path.Base(strings.TrimSuffix(file, "/SKILL.md"))
	stem := regexp.QuoteMeta(strings.TrimSuffix(strings.TrimSuffix(base, path.Ext(base)), ".workflow"))
	return regexp.MustCompile("[\"'`/:]" + stem + "[\"'`.]").MatchString(text)
}

// typesModel finds the model in an agent type's front matter, where it needs no quotes.
var typesModel = lazy.Regexp(`(?m)^model:[ \t]+([^\s"']+)`)

// Text is all of it, with the models that agent types name put in quotes, as a script would have them.
func (u Used) Text() string {
	return typesModel().ReplaceAllString(strings.Join(slices.Collect(maps.Values(u)), "\n"), `model: "$1"`)
}

// callPatterns find, by a workflow's file extension, its calls and the providers that it chooses
// for them. A short name such as "haiku" is no such choice, since it may stand for the run's model.
var callPatterns = map[string]struct{ calls, providers func() *regexp.Regexp }{
	".js":   {lazy.Regexp(`\bagent\(`), lazy.Regexp(`\bmodel["']?\s*:\s*\W(claude\W[\s,}]|codex|[\w.-]+/)`)},
	".toml": {lazy.Regexp(`\bprompt\s*=`), lazy.Regexp(`\bprovider\s*=`)},
}

// UsesDefaultModel reports whether some workflow has more calls than it chooses providers for.
func (u Used) UsesDefaultModel() bool {
	for name, text := range u {
		find, isWorkflow := callPatterns[path.Ext(name)]
		if isWorkflow && len(find.calls().FindAllStringIndex(text, -1)) > len(find.providers().FindAllStringIndex(text, -1)) {
			return true
		}
	}
	return false
}
