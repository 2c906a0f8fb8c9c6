package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxVariable bounds a variable's value, at half of what Linux lets a program be given.
const maxVariable = 64 << 10

// ownVariables are set or removed for each job, as are all that begin with PACKETFLOW_.
var ownVariables = []string{"TMPDIR", "TMP", "TEMP", "TMPPREFIX", "PWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}

// CheckVariable refuses a name or a value that a job cannot be given. Its error never quotes the value.
func CheckVariable(name, value string) error {
	const digits, letters = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	switch {
	case name == "" || strings.Trim(name, letters+digits) != "" || strings.ContainsAny(name[:1], digits):
		return fmt.Errorf("%.80q is not a variable's name, which has letters, digits and _, and does not begin with a digit", name)
	case strings.HasPrefix(name, "PACKETFLOW_") || slices.Contains(ownVariables, name):
		return fmt.Errorf("%.80s is packetflow's own to set for each job: use another name", name)
	case len(value) > maxVariable:
		return fmt.Errorf("the value of %.80s has %d bytes, and the limit is %d KiB", name, len(value), maxVariable>>10)
	case strings.ContainsRune(value, 0):
		return fmt.Errorf("the value of %.80s has a NUL byte, which no variable can hold", name)
	}
	return nil
}

// Env is the variables of a step or a verifier. A nil Env has none.
type Env struct{ values map[string]Template }

// Render fills in the values, and returns NAME=value pairs in order. Nothing is quoted or expanded.
func (e *Env) Render(v Values) (pairs []string, _ error) {
	if e == nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		value, err := e.values[name].Render(v)
		if err == nil {
			err = CheckVariable(name, value)
		}
		if err != nil {
			return nil, fmt.Errorf("env: %w", err)
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}

func (e *Env) usesItem() bool {
	return e != nil && slices.ContainsFunc(slices.Collect(maps.Values(e.values)), func(t Template) bool { return t.usesItem })
}

// env reads the env table of a step or a verifier. Its values may refer to what the prompt may.
func (p *parser) env(owner table, at place) *Env {
	if !owner.has("env") {
		return nil
	}
	t, env := owner.table("env"), &Env{values: map[string]Template{}}
	at.binds = p.binds
	for _, name := range slices.Sorted(maps.Keys(t.values)) {
		text := t.text(name)
		if err := CheckVariable(name, text); err != nil {
			t.fail(name, "%v", err)
		}
		template, inputs, fault := compile(text, at)
		if fault != nil {
			t.fail(name, "%s: %v", name, fault.err)
		}
		template.inert = false
		env.values[name] = template
		p.workflow.used = append(p.workflow.used, inputs...)
	}
	return env
}
