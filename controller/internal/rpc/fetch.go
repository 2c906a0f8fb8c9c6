package rpc

import "github.com/packetflow/packetflow/controller/api"

// Fetch brings a run's outputs into a local folder.
var Fetch = Method[api.Fetch, api.FetchProgress, api.Fetched]{"outputs.fetch"}
