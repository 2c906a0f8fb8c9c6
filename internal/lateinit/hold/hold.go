//go:build gc && !go1.27

package hold

// Go initialises the first package, by import path, whose imports are ready.
// With no import that needs os, this one comes before os, and so before the library.
import (
	"unsafe"

	"github.com/packetflow/packetflow/internal/lateinit"
)

// initTask is the runtime's record of a package's initialisation, as Go 1.26
// lays it out. Compare it with runtime/proc.go before admitting a later Go.
type initTask struct {
	state uint32
	// count is the number of functions, whose addresses follow the record.
	count uint32
}

const (
	notBegun = 0
	done     = 2
)

//go:linkname task github.com/santhosh-tekuri/jsonschema/v6..inittask
var task initTask

// held are the addresses of the functions that the runtime was made to skip.
var held []uintptr

func init() {
	if task.state == notBegun {
		task.state = done
		held = unsafe.Slice((*uintptr)(unsafe.Add(unsafe.Pointer(&task), unsafe.Sizeof(task))), task.count)
		lateinit.Validator = runHeld
	}
}

func runHeld() {
	for i := range held {
		// A func value is a pointer to the address of its code.
		address := &held[i]
		initialise := *(*func())(unsafe.Pointer(&address))
		initialise()
	}
}
