package rpc

import "github.com/packetflow/packetflow/controller/api"

// Continue starts a run that follows up on a job.
var Continue = Method[api.Continue, None, api.Run]{"runs.continue"}
