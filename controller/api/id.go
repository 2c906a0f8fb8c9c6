package api

import (
	"crypto/rand"
	"strings"
)

// NewRunID makes up the id of a run that is to be started.
func NewRunID() string { return "wf_" + strings.ToLower(rand.Text()[:8]) }
