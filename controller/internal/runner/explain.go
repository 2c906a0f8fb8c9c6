package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

const (
	maxStackFrames = 20
	tooDeep        = "calls or data are nested too deeply; look for a function that calls itself without end"
)

// explain turns an error from the engine into the script's failure.
func (e *engine) explain(err error) *Error {
	var (
		interrupted *goja.InterruptedError
		overflow    *goja.StackOverflowError
		exception   *goja.Exception
		known       *Error
	)
	switch {
	case errors.As(err, &interrupted):
		return e.place(interrupted.Value().(*Error), interrupted.Stack())
	case errors.As(err, &overflow):
		return e.place(failure(KindException, "%s", tooDeep), overflow.Stack())
	case errors.As(err, &exception):
		return e.thrown(exception.Value())
	case errors.As(err, &known):
		return known
	}
	return failure(KindException, "%v", err)
}

// thrown is the failure of a script that threw value.
func (e *engine) thrown(value goja.Value) *Error {
	failed, err := e.describe(value)
	if err != nil {
		return e.explain(err)
	}
	return failed
}

// describe explains a thrown value. Only an Error has a line. It may run the
// script's own toString, so a watchdog can cut it short.
func (e *engine) describe(value goja.Value) (*Error, error) {
	text, err := e.js.describe(goja.Undefined(), value)
	if errors.As(err, new(*goja.Exception)) { // the script has broken the built-ins
		text = e.vm.ToValue("the script threw a value that cannot be shown")
	} else if err != nil {
		return nil, err
	}
	// Throwing an Error again is the way to the stack that it was made with.
	return e.place(failure(KindException, "%s", text.String()), e.vm.Try(func() { panic(value) }).Stack()), nil
}

// place gives a failure the frames of stack that lie in the script.
func (e *engine) place(failed *Error, stack []goja.StackFrame) *Error {
	var lines []string
	for _, f := range stack {
		if f.SrcName() == e.path && len(lines) < maxStackFrames {
			lines = append(lines, fmt.Sprintf("at %s (%s:%d)", f.FuncName(), e.path, f.Position().Line))
		}
	}
	failed.Path, failed.Line = e.path, e.lineIn(stack)
	failed.Stack = clip(strings.Join(lines, "\n"))
	return failed
}

func (e *engine) lineIn(stack []goja.StackFrame) int {
	for _, f := range stack {
		if f.SrcName() == e.path {
			return f.Position().Line
		}
	}
	return 0
}

// line returns the line that the script is on.
func (e *engine) line() int {
	return cmp.Or(e.lineIn(e.vm.CaptureCallStack(0, nil)), e.scopes.current.line)
}

func (e *engine) trackRejection(promise *goja.Promise, what goja.PromiseRejectionOperation) {
	if what == goja.PromiseRejectionHandle {
		delete(e.unhandled, promise)
		return
	}
	e.rejected++
	e.unhandled[promise] = e.rejected
}

// logLooseEnds reports what a forgotten await would otherwise hide.
func (e *engine) logLooseEnds() {
	inOrder := func(a, b *goja.Promise) int { return e.unhandled[a] - e.unhandled[b] }
	for _, promise := range slices.SortedFunc(maps.Keys(e.unhandled), inOrder) {
		e.log("a promise that nothing awaits failed: " + e.thrown(promise.Result()).Error())
	}
	for _, index := range slices.Sorted(maps.Keys(e.pending)) {
		if e.pending[index].op == opDeliver {
			continue // the Host sees it through
		}
		e.log(fmt.Sprintf("%s:%d: the script ended without waiting for this call", e.path, e.pending[index].line))
	}
}
