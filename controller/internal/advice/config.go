package advice

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// Table is the header of a computer's own table in config.toml.
func Table(computer string) string { return "[" + toml.Key{"computers", computer}.String() + "]" }

// ForCheck completes one of doctor's checks. file is all of config.toml, since a table that it has must not be added again.
func ForCheck(file *config.Config, computer string, check jobs.Check) jobs.Check {
	lead, lines, _ := strings.Cut(check.Advice, "\n")
	if strings.Contains(lead, jobs.ComputerTable) && lines != "" {
		_, exists := file.Computers[computer]
		check.Advice = inTable(file, Table(computer), exists, lines)
	}
	check.Detail, check.Advice = ForComputer(computer, check.Detail), ForComputer(computer, check.Advice)
	return check
}

// DefaultModel says how to make a model that was found the default. A key after a table's header belongs
// to that table, so the place of each line matters.
func DefaultModel(file *config.Config, found config.Found) string {
	line, rest, _ := strings.Cut(found.Lines, "\n")
	text := "to always use it, make this the first line of " + file.Path + ":\n" + line
	if file.DefaultModel != "" {
		text = "to always use it, replace the default_model in " + file.Path + " with:\n" + line
	}
	header, lines, hasTable := strings.Cut(rest, "\n")
	if !hasTable {
		return text
	}
	_, exists := file.Providers[found.Model.Provider]
	return text + "\nand " + inTable(file, header, exists, lines)
}

func inTable(file *config.Config, header string, exists bool, lines string) string {
	if exists {
		return "set under " + header + " in " + file.Path + ":\n" + lines
	}
	return "add to the end of " + file.Path + ":\n" + header + "\n" + lines
}

// Unused warns of what config.toml validly says to no effect. registered is called only if the file has a table
// for another computer than this machine and the one in use.
func Unused(file *config.Config, inUse string, registered func() ([]placement.Computer, error)) (warnings []string) {
	if _, misplaced := file.Models["default_model"]; misplaced {
		warnings = append(warnings, "default_model has no effect under [models]: make it the first line of "+file.Path)
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(file.Computers)), func(name string) bool {
		return name == inUse || name == placement.LocalName
	})
	if len(others) == 0 {
		return warnings
	}
	computers, err := registered()
	if err != nil {
		return warnings // whatever needs the registry reports that
	}
	names := []string{placement.LocalName}
	for _, computer := range computers {
		if !computer.IsLocal() {
			names = append(names, computer.Name)
		}
	}
	for _, name := range others {
		if slices.Contains(names, name) {
			continue
		}
		hint := "name one of " + strings.Join(names, ", ") + ", or remove the table"
		if near := spec.Nearest(name, names); near != "" {
			hint = "did you mean " + Table(near) + "?"
		}
		warnings = append(warnings, fmt.Sprintf("the table computers.%s in %s has no effect, since no computer has that name: %s",
			toml.Key{name}, file.Path, hint))
	}
	return warnings
}
