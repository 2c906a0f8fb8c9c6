package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// toml is a workflow of one phase, with steps that have these fields.
func toml(steps ...string) string {
	text := "schema_version = 1\n[[phases]]\nname = 'main'\n"
	for i, fields := range steps {
		text += fmt.Sprintf("[[phases.steps]]\nname = 'step%d'\n%s\n", i, fields)
	}
	return text
}

func shellStep(command string) string {
	return "provider = 'shell'\nprompt = " + strconv.Quote(command)
}

// times makes n parallel jobs of a step.
func times(n int, fields string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf("'%d'", i)
	}
	return "mode = 'parallel'\nfan_out = [" + strings.Join(items, ",") + "]\n" + fields
}

// define saves a workflow on the laptop, outside any checkout, and returns its path.
func (l *lab) define(name, text string) string {
	path := filepath.Join(l.home, "workflows", name)
	write(path, text)
	return path
}

func (l *lab) defineScript(name, body string) string {
	return l.define(name+".workflow.js", fmt.Sprintf("export const meta = {name: %q, description: 'A benchmark'};\n%s\n", name, body))
}
