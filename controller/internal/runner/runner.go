// Package runner evaluates a workflow script in a child process, and relays
// what it asks for to a Host, which alone schedules, validates and stores.
//
// It takes a process because goja has no memory cap and cannot interrupt a
// regular expression. The parent's side is Runner, session and process; the
// child's is Main and engine. This guards against mistakes, not hostile code.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/spec"
)

const (
	defaultSpinLimit   = 10 * time.Second
	defaultMemoryLimit = 512 << 20
)

// Runner starts one child for each use. It is safe for concurrent use.
type Runner struct {
	// Command is the argv of a program that calls Main.
	Command []string
	// SpinLimit is how long a script may run without waiting for a call.
	// Zero means 10 seconds.
	SpinLimit time.Duration
	// MemoryLimit is how many bytes of heap a script may keep. Zero means 512 MiB.
	MemoryLimit uint64
}

// Script is what to evaluate.
type Script struct {
	// Path names the script in errors. It is never opened.
	Path string
	// Text is the file as saved, or as spec.Text returns it.
	Text string
	// Args is the global args, which is undefined if this is empty.
	Args json.RawMessage
}

// Meta evaluates and validates the script's meta, and nothing else of it.
// A fault in the script is an *Error.
func (r Runner) Meta(ctx context.Context, script Script) (meta spec.Meta, warnings []string, err error) {
	return r.meta(ctx, opMeta, script)
}

// Check is Meta, and also compiles the body without running it.
func (r Runner) Check(ctx context.Context, script Script) (meta spec.Meta, warnings []string, err error) {
	return r.meta(ctx, opCheck, script)
}

func (r Runner) meta(ctx context.Context, what op, script Script) (spec.Meta, []string, error) {
	encoded, err := r.evaluate(ctx, what, script, nil)
	if err != nil {
		return spec.Meta{}, nil, err
	}
	return spec.ParseMeta(encoded)
}

// Run checks the script as Check does, runs it, and returns its result. The
// error is an *Error, a Host's Fatal error, the cause of ctx, or a failure to
// start. The child has gone when Run returns, but calls may still be in
// flight: whether to drain or cancel them is the Host's choice.
func (r Runner) Run(ctx context.Context, script Script, host Host) (json.RawMessage, error) {
	return r.evaluate(ctx, opRun, script, host)
}

func (r Runner) evaluate(ctx context.Context, what op, script Script, host Host) (_ json.RawMessage, err error) {
	path := cmp.Or(script.Path, "script")
	defer func() {
		// A fatal error may hold the failure of another script.
		var failed *Error
		if !errors.As(err, new(fatalError)) && errors.As(err, &failed) {
			failed.Path = path
		}
	}()
	text, err := spec.Text([]byte(script.Text))
	if err != nil {
		return nil, refusal(err)
	}
	if len(text) > spec.MaxScriptSize {
		return nil, failure(KindSyntax, "the script is over the limit of %d KiB; move its data into args or files", spec.MaxScriptSize>>10)
	}
	if err := checkValue("args", script.Args); err != nil {
		return nil, refusal(err)
	}
	child, err := startProcess(ctx, r.Command)
	if err != nil {
		return nil, fmt.Errorf("start the process for %s: %w", path, cmp.Or(context.Cause(ctx), err))
	}
	defer child.close()
	s := session{
		child:    child,
		host:     host,
		spin:     cmp.Or(r.SpinLimit, defaultSpinLimit),
		outcomes: make(chan outcome),
		over:     make(chan struct{}),
	}
	begin := start{Path: path, Text: text, Memory: cmp.Or(r.MemoryLimit, defaultMemoryLimit)}
	return s.serve(ctx, frame{Op: what, Start: &begin, Value: script.Args})
}
