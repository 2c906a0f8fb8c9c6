package remoteagent

import (
	"context"
	"fmt"
	"os"

	"github.com/packetflow/packetflow/remoteagent/internal/outputs"
	"github.com/packetflow/packetflow/transport/wire"
)

// lane gives out outputs on stdio, so that a fetch's bytes do not pass through the daemon.
func lane(stateDir, marker string) error {
	dir, err := absolute(stateDir)
	if err != nil {
		return err
	}
	if _, err := fmt.Println(marker); err != nil {
		return err
	}
	return wire.ServeOutputs(context.Background(), stdio{os.Stdin, os.Stdout}, outputs.In(dir))
}
