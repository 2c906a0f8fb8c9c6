package controller

import (
	"context"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/site"
)

func routes(door *door, all *parts) *rpc.Server {
	s := &rpc.Server{Build: door.Build, Stamp: door.Stamp, Admit: door.admit}
	handle(s, rpc.Status, door.status)
	handle(s, rpc.Shutdown, door.shutdown)
	handle(s, rpc.Doctor, doctor{sites: all.sites, deputies: all.catalog.Deputies, models: all.models}.diagnose)

	stream(s, rpc.Workflows, all.workflows.list)
	handle(s, rpc.Validate, all.workflows.validate)
	handle(s, rpc.Models, all.knownModels)

	runs := all.runs()
	handle(s, rpc.Start, runs.start)
	handle(s, rpc.Create, runs.create)
	handle(s, rpc.Resume, runs.resume)
	handle(s, rpc.HandOff, runs.handOff)
	handle(s, rpc.Stop, runs.stop)
	handle(s, rpc.StopJob, runs.stopJob)
	handle(s, rpc.Tell, remarks(runs).tell)
	rpc.Shell.Stream(s, shells(runs).open)
	handle(s, rpc.Answer, runs.answer)
	handle(s, rpc.Login, runs.logIn)

	handle(s, rpc.Runs, all.catalog.Runs)
	handle(s, rpc.Show, all.catalog.Show)
	stream(s, rpc.Watch, all.catalog.Watch)
	handle(s, rpc.Jobs, all.catalog.Jobs)
	handle(s, rpc.Job, all.catalog.Detail)
	stream(s, rpc.Logs, all.catalog.Transcript)
	handle(s, rpc.Conversations, all.catalog.Conversations)
	handle(s, rpc.Turn, all.catalog.Turn)

	conversations := conversations(runs)
	handle(s, rpc.Say, conversations.say)
	handle(s, rpc.Conversation, conversations.open)
	handle(s, rpc.Fork, conversations.fork)

	changes := all.changes()
	stream(s, rpc.Diff, changes.diff)
	handle(s, rpc.Stat, changes.stat)
	handle(s, rpc.Apply, changes.apply)
	stream(s, rpc.Fetch, changes.fetch)
	handle(s, rpc.Prune, changes.prune)
	handle(s, rpc.Continue, followUps{runs, changes}.begin)

	computers := computers{sites: all.sites, group: all.group, catalog: all.catalog}
	handle(s, rpc.AddComputer, computers.add)
	handle(s, rpc.EditComputer, computers.edit)
	handle(s, rpc.Computers, computers.list)
	handle(s, rpc.ComputerStatus, computers.status)
	handle(s, rpc.RemoveComputer, computers.remove)
	return s
}

func handle[Params, Reply any](
	s *rpc.Server, method rpc.Method[Params, rpc.None, Reply],
	handler func(context.Context, site.User, Params) (Reply, error),
) {
	method.Handle(s, func(ctx context.Context, peer *rpc.Peer, params Params) (Reply, error) {
		return handler(ctx, userOf(peer), params)
	})
}

func stream[Params, Item, Reply any](
	s *rpc.Server, method rpc.Method[Params, Item, Reply],
	handler func(context.Context, site.User, Params, func(Item) error) (Reply, error),
) {
	method.Stream(s, func(ctx context.Context, peer *rpc.Peer, params Params, send func(Item) error) (Reply, error) {
		return handler(ctx, userOf(peer), params, send)
	})
}

func userOf(peer *rpc.Peer) site.User {
	env := config.Env(peer.Env).In(peer.Dir)
	user := site.User{Dir: peer.Dir, Env: env, Computer: peer.Computer, Session: peer.Session, Notice: peer.Notice}
	if peer.Attended {
		user.Ask = peer.Ask
	}
	return user
}
