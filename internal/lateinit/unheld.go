//go:build !gc || go1.27

package lateinit

// Validator has nothing to do. Under a Go whose runtime held.go has not been
// checked against, the library is initialised at the start, as any other is.
func Validator() {}
