package main

// guardMemory has nothing to do: macOS writes no core dump unless asked, and lets
// no process read another's memory without a debugger's entitlement.
func guardMemory() {}
