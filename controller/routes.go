package controller

import "github.com/packetflow/packetflow/controller/internal/rpc"

func (c *controller) routes() *rpc.Server {
	s := &rpc.Server{Build: c.Build, Stamp: c.Stamp, Admit: c.admit}
	rpc.Status.Handle(s, c.status)
	rpc.Shutdown.Handle(s, c.shutdown)
	rpc.Doctor.Handle(s, c.doctor)

	rpc.Workflows.Stream(s, c.listWorkflows)
	rpc.Validate.Handle(s, c.validate)
	rpc.Create.Handle(s, c.create)

	rpc.Start.Handle(s, c.start)
	rpc.Resume.Handle(s, c.resume)
	rpc.Runs.Handle(s, c.listRuns)
	rpc.Show.Handle(s, c.show)
	rpc.Watch.Stream(s, c.watch)
	rpc.Stop.Handle(s, c.stop)
	rpc.Login.Handle(s, c.loginAgain)

	rpc.Say.Handle(s, c.say)
	rpc.Turn.Handle(s, c.showTurn)
	rpc.Conversations.Handle(s, c.listConversations)
	rpc.Conversation.Handle(s, c.openConversation)
	rpc.Fork.Handle(s, c.fork)

	rpc.Diff.Stream(s, c.diff)
	rpc.Apply.Handle(s, c.apply)
	rpc.Prune.Handle(s, c.prune)

	rpc.Jobs.Handle(s, c.listJobs)
	rpc.Job.Handle(s, c.showJob)
	rpc.Logs.Stream(s, c.logs)
	rpc.StopJob.Handle(s, c.stopJob)
	rpc.Answer.Handle(s, c.answer)

	rpc.AddComputer.Handle(s, c.addComputer)
	rpc.Computers.Handle(s, c.listComputers)
	rpc.ComputerStatus.Handle(s, c.computerStatus)
	rpc.RemoveComputer.Handle(s, c.removeComputer)
	return s
}
