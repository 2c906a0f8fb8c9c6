package rpc

import "github.com/packetflow/packetflow/controller/api"

// Create starts a run that writes a script.
var Create = Method[api.Create, None, api.Run]{"workflows.create"}
