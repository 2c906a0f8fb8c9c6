// Package advice words the commands and the lines of config.toml that messages suggest,
// from a run's real computer, inputs and state, so that each works as it is printed.
// A command is spelled for a shell, and a client in a session puts a slash for "packetflow ".
package advice

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// reusing is the command that starts a run's workflow anew, with the results that the run has completed.
// It is empty for a run that no such command started.
func reusing(m *manifest.Manifest) string {
	if f := m.FollowUp; f != nil {
		return "packetflow workflows continue " + f.Run + " --job " + f.Job + " -- " + word(strings.Join(strings.Fields(f.Text), " "))
	}
	return start(m, handOff(m), "--reuse", m.Run)
}

// ReusingHere is the command that starts a handed-off run anew with its completed results, driven by this machine.
func ReusingHere(m *manifest.Manifest) string {
	return start(m, "--hand-off=false", "--reuse", m.Run)
}

// Afresh is the command that starts a run's workflow anew, and takes nothing from that run.
func Afresh(m *manifest.Manifest) string {
	flags := []string{handOff(m)}
	for _, pair := range m.Env {
		name, value, _ := strings.Cut(pair, "=")
		flags = append(flags, "--env", name+"="+word(value))
	}
	for _, name := range m.SecretNames() {
		flags = append(flags, "--secret", name)
	}
	return start(m, flags...)
}

// Offer ends a sentence with a command, if there is one. The command has a line of its own, since it may hold any quote.
func Offer(lead, command string) string {
	if command == "" {
		return ""
	}
	return ". " + lead + ":\n  " + command
}

func handOff(m *manifest.Manifest) string {
	switch {
	case m.Handed:
		return "--hand-off"
	case m.Settings != nil && m.Settings.Computers[m.Place.Computer.Name].HandOff:
		return "--hand-off=false"
	}
	return ""
}

func start(m *manifest.Manifest, flags ...string) string {
	if kind := m.Definition.Kind; kind != spec.KindTOML && kind != spec.KindScript {
		return ""
	}
	words := slices.Concat([]string{"packetflow workflows run", word(workflow(m))}, place(m), choices(m), flags, inputs(m))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// workflow is the name or path that finds a run's definition.
func workflow(m *manifest.Manifest) string {
	d := m.Definition
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(d.Path), path.Ext(d.Path)), ".workflow")
	switch d.Scope {
	case spec.ScopeBuiltin:
		return "builtin:" + m.Title
	case spec.ScopeUser:
		return "user:" + name
	case spec.ScopeRemoteProject:
		return name
	case spec.ScopeProject:
		// A session on another computer finds this checkout's workflows only by their paths.
		if m.Place.Computer.IsLocal() {
			return name
		}
	}
	return d.Path
}

// place gives the flags that say where a run works.
func place(m *manifest.Manifest) (flags []string) {
	p := m.Place
	if !p.Computer.IsLocal() {
		flags = append(flags, "--computer", word(p.Computer.Name))
	}
	if p.RootRemembered || p.Computer.IsLocal() && p.ProjectRoot != "" && p.ProjectRoot != p.Project {
		flags = append(flags, "--root", word(p.ProjectRoot))
	}
	if p.Synced {
		flags = append(flags, "--sync")
	}
	if p.SharedWorktree && !p.SharedByDefault {
		flags = append(flags, "--shared-worktree")
	}
	return flags
}

// choices gives the flags for the model and the limits, where they are not those of the settings.
func choices(m *manifest.Manifest) (flags []string) {
	if m.ModelFrom == "--model" {
		flags = append(flags, "--model", word(m.Model.String()))
	}
	if m.Settings != nil && m.TokenBudget != m.Settings.Limits.TokenBudget {
		flags = append(flags, "--budget", strconv.FormatInt(m.TokenBudget, 10))
	}
	if m.MaxCost != nil {
		flags = append(flags, "--max-cost", strconv.FormatFloat(*m.MaxCost, 'f', -1, 64))
	}
	if m.MaxAgents > 0 {
		flags = append(flags, "--max-agents", strconv.Itoa(m.MaxAgents))
	}
	switch byDefault := m.Source().ClaudeCompatible(); {
	case m.NullOnError && !byDefault:
		flags = append(flags, "--on-agent-error", "null")
	case !m.NullOnError && byDefault:
		flags = append(flags, "--on-agent-error", "throw")
	}
	return flags
}

// inputs gives a run's inputs as key=value pairs, or as --args if pairs could not carry them exactly.
func inputs(m *manifest.Manifest) (pairs []string) {
	values, args := m.Inputs, m.Args
	if len(args) == 0 {
		args, _ = json.Marshal(values) // strings always encode
	} else {
		values = nil // the manifest's map is not to be written
		// A null decodes as an empty string, and an empty object gives no pair.
		if json.Unmarshal(args, &values) != nil || len(values) == 0 || bytes.Contains(args, []byte("null")) {
			return asArgs(args)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if word(name) != name || name[0] == '-' || !survives(values[name]) {
			return asArgs(args)
		}
		pairs = append(pairs, name+"="+word(values[name]))
	}
	return pairs
}

// survives reports whether a terminal shows text as it is.
func survives(text string) bool {
	hidden := func(r rune) bool { return !unicode.IsPrint(r) }
	return !strings.ContainsFunc(text, hidden) && !strings.Contains(text, "  ")
}

// asArgs escapes all in the JSON that would not survive between single quotes.
func asArgs(args json.RawMessage) []string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, args) // it was valid when the run was planned
	var text strings.Builder
	var last rune
	for _, r := range compact.String() {
		if r == '\'' || !unicode.IsPrint(r) || r == ' ' && last == ' ' {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		} else {
			text.WriteRune(r)
		}
		last = r
	}
	return []string{"--args", "'" + text.String() + "'"}
}

const activeInDoubleQuotes = "\"\\$`!"

// word quotes text as one word of a command, in a way that a shell and the session read alike.
func word(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@,+", r)
	}
	switch {
	case text != "" && !strings.ContainsFunc(text, special):
		return text
	case strings.Contains(text, "'") && !strings.ContainsAny(text, activeInDoubleQuotes):
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// on is a command that takes --computer, aimed at that one.
func on(computer, command string) string {
	if computer == placement.LocalName {
		return command
	}
	return command + " --computer " + word(computer)
}
