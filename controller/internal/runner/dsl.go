package runner

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dop251/goja"
)

//go:embed dsl.js
var dslSource string

// native is a Go function that JavaScript calls. It throws by panicking.
type native = func(goja.FunctionCall) goja.Value

// pendingCall is a call that awaits its reply.
type pendingCall struct {
	resolve, reject func(any) error
	failure         *goja.Object // made at the call, so that it has the calling line
	line            int
	op              op
	scope           *scope
}

func (e *engine) installDSL(encodedArgs json.RawMessage) error {
	args, err := e.decode(encodedArgs, goja.Undefined())
	if err != nil {
		return err
	}
	host := e.vm.NewObject()
	err = errors.Join(
		host.Set("agent", e.dispatcher(opAgent, "prompt", "options")),
		host.Set("workflow", e.dispatcher(opWorkflow, "name", "args")),
		host.Set("verify", e.dispatcher(opVerify, "command", "options")),
		host.Set("deliver", e.dispatcher(opDeliver, "handle", "options")),
		host.Set("expectCalls", e.expectCalls),
		host.Set("markFailed", e.markFailed),
		host.Set("fork", e.fork),
		host.Set("dropped", e.dropped),
		host.Set("nulls", func(goja.FunctionCall) goja.Value { return e.vm.ToValue(e.scopes.current.nulls) }),
		host.Set("phase", e.phase),
		host.Set("budget", e.budget),
		host.Set("log", func(in goja.FunctionCall) goja.Value {
			e.log(must(e.js.format(goja.Undefined(), in.Arguments...)).String())
			return goja.Undefined()
		}),
	)
	if err != nil {
		return err
	}
	_, err = e.call(goja.MustCompile("<dsl>", dslSource, true), host, args)
	return err
}

// must passes an error from JavaScript on through a native function.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// dispatcher returns a function that the Host answers, given the names of its arguments.
func (e *engine) dispatcher(name op, subject, options string) native {
	return func(in goja.FunctionCall) goja.Value {
		first, second := e.withoutPatches(name, in.Argument(0), in.Argument(1))
		call := Call{
			Subject: e.argument(fmt.Sprintf("%s(): %s", name, subject), first),
			Options: e.argument(fmt.Sprintf("%s(): %s", name, options), second),
			Phase:   e.scopes.current.phase,
			Line:    e.line(),
		}
		if len(call.Subject)+len(call.Options) > maxValue {
			panic(e.vm.NewTypeError("%s(): the arguments are over %d MiB of JSON together", name, maxValue>>20))
		}
		call.Index, call.Path = e.calls, e.scopes.current.next(string(name))
		e.calls++
		promise, resolve, reject := e.vm.NewPromise()
		e.pending[call.Index] = pendingCall{
			resolve: resolve, reject: reject, failure: must(e.vm.New(e.js.errorClass)),
			line: call.Line, op: name, scope: e.scopes.current,
		}
		e.parent.send(frame{Op: name, Call: &call})
		return e.vm.ToValue(promise)
	}
}

// withoutPatches cuts the handles among a call's arguments down to their ids.
// Whole, those of a wide fan-out would be over the limit of a call.
func (e *engine) withoutPatches(name op, first, second goja.Value) (_, _ goja.Value) {
	if name == opDeliver {
		first = must(e.js.handleIDs(goja.Undefined(), first))
	}
	if name == opAgent || name == opVerify {
		second = must(e.js.withHandleIDs(goja.Undefined(), second))
	}
	return first, second
}

func (e *engine) argument(name string, value goja.Value) json.RawMessage {
	encoded, err := e.encode(name, value)
	if errors.As(err, new(valueError)) {
		panic(e.vm.NewTypeError("%v", err))
	}
	return must(encoded, err)
}

// settle ends a pending call, and runs the script until it waits again.
func (e *engine) settle(reply frame) error {
	call := e.pending[reply.Index]
	delete(e.pending, reply.Index)
	if reply.Error != nil {
		message := e.vm.ToValue(reply.Error.Message)
		if err := call.failure.DefineDataProperty("message", message, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE); err != nil {
			return err
		}
		return call.reject(call.failure)
	}
	if call.op == opAgent && len(reply.Value) == 0 {
		call.scope.nulls++
	}
	value, err := e.decode(reply.Value, goja.Null())
	if err != nil {
		return err
	}
	return call.resolve(value)
}

// fork numbers a fan-out. It returns enter(index, start), which calls start in
// a new scope for that branch.
func (e *engine) fork(in goja.FunctionCall) goja.Value {
	outer, line := e.scopes.current, e.line()
	path := outer.next(in.Argument(0).String())
	return e.vm.ToValue(func(in goja.FunctionCall) goja.Value {
		start, _ := goja.AssertFunction(in.Argument(1))
		e.scopes.current = &scope{prefix: fmt.Sprintf("%s[%d]/", path, in.Argument(0).ToInteger()), phase: outer.phase, line: line}
		defer func() { e.scopes.current = outer }()
		return must(start(goja.Undefined()))
	})
}

func (e *engine) dropped(in goja.FunctionCall) goja.Value {
	branch := e.scopes.current
	// An interrupt that arrives here must end the script, not the branch.
	failed := must(e.describe(in.Argument(0)))
	failed.Line = cmp.Or(failed.Line, branch.line)
	e.parent.send(frame{Op: opDropped, Text: strings.TrimSuffix(branch.prefix, "/"), Error: failed})
	return goja.Undefined()
}

func (e *engine) phase(in goja.FunctionCall) goja.Value {
	title := clip(in.Argument(0).String())
	e.scopes.current.phase = title
	e.parent.send(frame{Op: opPhase, Text: title})
	return goja.Undefined()
}

func (e *engine) expectCalls(in goja.FunctionCall) goja.Value {
	e.parent.send(frame{Op: opExpect, Count: int(in.Argument(0).ToInteger()), Call: &Call{Line: e.line()}})
	return goja.Undefined()
}

func (e *engine) markFailed(in goja.FunctionCall) goja.Value {
	e.parent.send(frame{Op: opMark, Text: clip(in.Argument(0).String())})
	return goja.Undefined()
}

// budget returns [total, spent].
func (e *engine) budget(goja.FunctionCall) goja.Value {
	b := e.parent.budget()
	if b.Total == nil {
		return e.vm.NewArray(goja.Null(), b.Spent)
	}
	return e.vm.NewArray(*b.Total, b.Spent)
}

func (e *engine) log(message string) {
	e.logs++
	switch {
	case e.logs <= maxLogs:
		e.parent.send(frame{Op: opLog, Text: clip(message)})
	case e.logs == maxLogs+1:
		e.parent.send(frame{Op: opLog, Text: fmt.Sprintf("the script has logged %d lines; the rest are left out", maxLogs)})
	}
}
