package controller

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/site"
)

// knownModels serves the names that complete --model. It connects to nothing.
func (all *parts) knownModels(_ context.Context, user site.User, computer string) ([]api.Model, error) {
	s, err := all.sites.For(user, computer)
	if err != nil {
		return nil, err
	}
	return s.Settings.KnownModels(), nil
}
