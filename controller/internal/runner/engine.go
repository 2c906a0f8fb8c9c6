package runner

import (
	"encoding/json"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

const maxCallDepth = 10_000

// engine evaluates one script in the child. The goroutine in evaluate owns it;
// others only interrupt vm.
type engine struct {
	vm     *goja.Runtime
	parent *link
	heap   heapWatch
	path   string

	js        helpers
	scopes    scopes
	calls     int
	pending   map[int]pendingCall // by call index
	unhandled map[*goja.Promise]int
	rejected  int
	logs      int
}

func newEngine(parent *link) *engine {
	root := &scope{}
	e := &engine{
		vm:        goja.New(),
		parent:    parent,
		heap:      heapWatch{wake: make(chan struct{}, 1)},
		scopes:    scopes{root: root, current: root},
		pending:   map[int]pendingCall{},
		unhandled: map[*goja.Promise]int{},
	}
	e.vm.SetMaxCallStackSize(maxCallDepth)
	e.vm.SetAsyncContextTracker(&e.scopes)
	e.vm.SetPromiseRejectionTracker(e.trackRejection)
	e.vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval() could read files
	e.vm.SetTimeSource(func() time.Time {
		panic(e.vm.NewTypeError("Date.now(), new Date() and Date() are not available, " +
			"because a resumed script must make the same calls; pass the time in args"))
	})
	e.vm.SetRandSource(func() float64 {
		panic(e.vm.NewTypeError("Math.random() is not available, " +
			"because a resumed script must make the same calls; use an index, or pass a seed in args"))
	})
	return e
}

// evaluate does what the first frame asks for, and sends the last frame.
func (e *engine) evaluate(first frame) {
	e.path = first.Start.Path
	e.heap.resume()
	go e.guardHeap(first.Start.Memory)
	value, err := e.perform(first)
	if err != nil {
		e.parent.send(frame{Op: opFailed, Error: e.explain(err)})
		return
	}
	e.parent.send(frame{Op: opDone, Value: value})
}

func (e *engine) perform(first frame) (json.RawMessage, error) {
	if err := e.installGlobals(); err != nil {
		return nil, err
	}
	text := first.Start.Text
	if first.Op == opMeta {
		return e.meta(text)
	}
	body, err := compile(e.path, text)
	if err != nil {
		return nil, err
	}
	if meta, err := e.meta(text); err != nil || first.Op == opCheck {
		return meta, err
	}
	if err := e.installDSL(first.Value); err != nil {
		return nil, err
	}
	return e.run(body)
}

// run starts the body, then gives it one reply a turn until it settles.
func (e *engine) run(body *goja.Program) (json.RawMessage, error) {
	started, err := e.call(body)
	if err != nil {
		return nil, err
	}
	promise := started.Export().(*goja.Promise)
	for promise.State() == goja.PromiseStatePending {
		if len(e.pending) == 0 {
			e.logLooseEnds()
			return nil, failure(KindNeverSettles, "the script awaits a promise that can never settle, "+
				"since no agent() or workflow() call is running; look for a new Promise() that is never resolved")
		}
		e.heap.pause()
		e.parent.send(frame{Op: opYield})
		reply := e.parent.nextReply()
		e.heap.resume()
		if err := e.settle(reply); err != nil {
			return nil, err
		}
	}
	if promise.State() == goja.PromiseStateRejected {
		return nil, e.thrown(promise.Result())
	}
	e.logLooseEnds()
	return e.result(promise.Result())
}

// call runs a program that evaluates to a function, and calls that.
func (e *engine) call(program *goja.Program, args ...goja.Value) (goja.Value, error) {
	value, err := e.vm.RunProgram(program)
	if err != nil {
		return nil, err
	}
	function, _ := goja.AssertFunction(value)
	return function(goja.Undefined(), args...)
}

func (e *engine) result(value goja.Value) (json.RawMessage, error) {
	encoded, err := e.encode("result", value)
	if err != nil {
		failed := e.explain(err)
		if failed.Kind == KindException {
			failed.Kind = KindBadResult
		}
		return nil, failed
	}
	if encoded == nil {
		encoded = json.RawMessage("null")
	}
	return encoded, nil
}
