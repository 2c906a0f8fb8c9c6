package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// report prints value as JSON if that was asked for, and else what text gives.
func report[T any](c *invocation, value T, text func(present.Style) string) error {
	if c.json {
		return c.printJSON(value)
	}
	_, err := io.WriteString(c.Out, text(c.Out.Style()))
	return err
}

// reportList is report for a list, which is never null. Without JSON, an empty
// list prints nothing on stdout.
func reportList[T any](c *invocation, list []T, text func(present.Style) string) error {
	if len(list) == 0 {
		return report(c, []T{}, func(present.Style) string { return "" })
	}
	return report(c, list, text)
}

// printJSON also escapes the control characters that JSON allows as they are.
func (c *invocation) printJSON(value any) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(c.Out)
	for _, r := range plain.String() {
		if present.Unsafe(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r)
		}
	}
	return out.Flush()
}

// note prints a remark that is no part of the result, on stderr. The text must be clean.
func (c *invocation) note(text string) { c.progress.Print(c.Err.Style().Faint(text) + "\n") }

// typed is a command as the user would type it here.
func (a App) typed(words ...string) string {
	if a.Session != nil {
		return "/" + present.Line(strings.Join(words, " "))
	}
	return "packetflow " + present.Line(strings.Join(words, " "))
}

// confirm asks a question whose default is no. It needs Client.Prompt.
func (c *invocation) confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := c.Client.Prompt(ctx, api.Prompt{Text: question + " [y/N]"})
		if err != nil {
			return false, err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, nil
		}
	}
}

// Worded spells the commands that a message suggests as the user would type them here.
func (a App) Worded(message string) string {
	return present.Style{InSession: a.Session != nil}.Advice(message)
}
