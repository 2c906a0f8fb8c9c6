package activity

import (
	"fmt"
	"log"
	"runtime/debug"

	"github.com/packetflow/packetflow/controller/api"
)

// Pause is an error that leaves a run paused rather than failed.
type Pause struct{ api.Failure }

// Pausef formats a Pause.
func Pausef(kind, format string, args ...any) *Pause {
	return &Pause{api.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

// KindBug is the kind of the pause that a panic becomes.
const KindBug = "internal"

// Contain turns a panic into a Pause in *err, and writes its stack to the
// controller's log. Every goroutine that works for one run defers it, so that a
// bug pauses that run and leaves the controller and the other runs alone.
func Contain(err *error) {
	fault := recover()
	if fault == nil {
		return
	}
	pause := Pausef(KindBug, "packetflow has a bug (%v): please report it, with the stack from the controller's log", fault)
	pause.Stack = string(debug.Stack())
	log.Printf("panic: %v\n%s", fault, pause.Stack)
	*err = pause
}
