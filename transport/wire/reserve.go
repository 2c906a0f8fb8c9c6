package wire

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

const (
	methodReserve      method = "reserve"
	methodUnreserve    method = "unreserve"
	methodReservations method = "reservations"
)

var _ jobs.Reserver = (*client)(nil)

func (c *client) Reserve(ctx context.Context, r jobs.Reservation) error {
	_, err := c.ask(ctx, methodReserve, r)
	return err
}

func (c *client) Unreserve(ctx context.Context, r jobs.Reservation) error {
	_, err := c.ask(ctx, methodUnreserve, r)
	return err
}

func (c *client) Reservations(ctx context.Context) ([]jobs.Reservation, error) {
	return call[[]jobs.Reservation](ctx, c, methodReservations, nothing{})
}

func dispatchReserver(in *incoming, name method, host jobs.Host) error {
	reserver, ok := host.(jobs.Reserver)
	switch {
	case !ok:
		return jobs.Errorf(jobs.CodeInvalid, "this agent keeps no reservations")
	case name == methodReserve:
		return perform(in, reserver.Reserve)
	case name == methodUnreserve:
		return perform(in, reserver.Unreserve)
	}
	return serve(in, func(ctx context.Context, _ nothing) ([]jobs.Reservation, error) { return reserver.Reservations(ctx) })
}
