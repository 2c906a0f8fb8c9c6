// Command packetflow-agent does jobs on a computer. packetflow uploads and
// starts it there.
package main

import (
	"os"

	"github.com/packetflow/packetflow/remoteagent"
)

func main() {
	os.Exit(remoteagent.Main(remoteagent.Self(), os.Args[1:]))
}
