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

// Reached is the text of the files that a script seems to use, by name. It tells
// which keys a run will need, before the laptop leaves. Only running the script
// can tell for certain, and a key that was not foreseen is waited for.
type Reached map[string]string

// Reach gives a run's script, and each bundled file whose name stands
// in quotes there or in another of those.
func Reach(m *manifest.Manifest) Reached {
	reached := Reached{"script.js": string(m.Definition.Data)}
	rest := maps.Clone(m.Found.Files)
	for count := 0; count < len(reached); {
		count = len(reached)
		text := reached.Text()
		for name, file := range rest {
			if mentions(text, name) {
				reached[name] = string(file.Data)
				delete(rest, name)
			}
		}
	}
	return reached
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
func (r Reached) Text() string {
	return typesModel().ReplaceAllString(strings.Join(slices.Collect(maps.Values(r)), "\n"), `model: "$1"`)
}

// callsAndChoices find, in each kind of workflow, the calls and the providers that are
// chosen for them. A short name such as "haiku" may stand for the run's model.
var callsAndChoices = map[string][2]func() *regexp.Regexp{
	".js":   {lazy.Regexp(`\bagent\(`), lazy.Regexp(`\bmodel["']?\s*:\s*\W(claude\W[\s,}]|codex|[\w.-]+/)`)},
	".toml": {lazy.Regexp(`\bprompt\s*=`), lazy.Regexp(`\bprovider\s*=`)},
}

// UsesDefaultModel reports whether some workflow has more calls than it chooses providers for.
func (r Reached) UsesDefaultModel() bool {
	for name, text := range r {
		find, isWorkflow := callsAndChoices[path.Ext(name)]
		if isWorkflow && len(find[0]().FindAllStringIndex(text, -1)) > len(find[1]().FindAllStringIndex(text, -1)) {
			return true
		}
	}
	return false
}
