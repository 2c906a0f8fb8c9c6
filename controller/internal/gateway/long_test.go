package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// next takes one step as a job does, and answers each call.
func (c *talk) next() (jobs.Answer, jobs.Usage, error) {
	c.draft = ""
	answer, usage, err := c.gateway.Replier("p", c.endpoint, c.key).Next(c.Context(), c.turn)
	c.turn.Apply(jobs.Event{Message: answer.Message, Compaction: answer.Compaction})
	if answer.Message != nil {
		for _, call := range answer.Message.Calls {
			c.answer(call, "done")
		}
	}
	return answer, usage, err
}

func (c *talk) mustNext() jobs.Answer {
	c.Helper()
	answer, _, err := c.next()
	if err != nil {
		c.Fatal(err)
	}
	return answer
}

func (c *talk) say(text string) {
	c.turn.Messages = append(c.turn.Messages, jobs.Message{Role: jobs.RoleUser, Text: text})
}

// writer thinks and writes a file of 3 kB at each turn. Past most bytes it refuses a request.
func writer(most int, summary func(model.Request) model.Reply) func(model.Request) model.Reply {
	written := 0
	return func(r model.Request) model.Reply {
		switch {
		case len(r.Body) > most:
			return model.Reply{Status: 400, Text: "prompt is too long"}
		case r.WantsSummary():
			return summary(r)
		}
		written++
		file := map[string]string{"path": fmt.Sprint("file", written), "content": strings.Repeat("x", 3000)}
		return model.Reply{Thinking: "hm", Text: fmt.Sprint("Decision ", written, "."), Calls: []model.Call{model.Tool("write_file", file)}}
	}
}

// untilCompacted goes on until a step gives no reply.
func (c *talk) untilCompacted() (jobs.Answer, jobs.Usage, error) {
	for range 30 {
		if answer, usage, err := c.next(); answer.Message == nil {
			return answer, usage, err
		}
	}
	c.Fatal("nothing was summarised")
	return jobs.Answer{}, jobs.Usage{}, nil
}

func TestALongConversationIsSummarised(t *testing.T) {
	for name, window := range map[string]int{"configured": 12_000, "learnt": 0} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(c *talk) {
				summaries := 0
				c.endpoint.ContextWindow = window
				c.script(writer(40_000, func(r model.Request) model.Reply {
					summaries++
					return model.Reply{Text: fmt.Sprint("NOTES ", summaries, " ", testKey)}
				}))
				c.mustNext()
				c.say("And mind this.")
				for round := 1; round <= 3; round++ {
					answer, usage, err := c.untilCompacted()
					if err != nil {
						c.Fatal(err)
					}
					equal(c, []string{answer.Compaction.Summary(), c.draft}, []string{fmt.Sprint("NOTES ", round, " [key]"), ""})
					equal(c, usage, jobs.Usage{Requests: 1, Input: 100, Output: 10})
					asked := c.last()
					c.has(asked.Prompt, "<user>Go.</user>", "Decision", "write_file file")
					if round > 1 {
						c.has(asked.Prompt, fmt.Sprint("<earlier_summary>NOTES ", round-1))
					}
					equal(c, len(asked.Tools)+strings.Count(string(asked.Body), "cache"), 0)
				}
				equal(c, c.mustNext().Compaction, nil)
				c.has(string(c.last().Body), "Go.", "And mind this.", "NOTES 3", "file1, file2, file3")
				refused := slices.DeleteFunc(c.server.Requests(), func(r model.Request) bool { return len(r.Body) <= 40_000 })
				equal(c, len(refused), map[string]int{"learnt": 1}[name])
			})
		})
	}
}

func TestASummaryThatGoesWrong(t *testing.T) {
	for name, test := range map[string]struct {
		reply model.Reply
		code  jobs.Code
		want  []string
	}{
		"empty":     {reply: model.Reply{Text: " "}, want: []string{"No summary", "Decision 1."}},
		"refused":   {reply: model.Reply{Status: 400, Text: "no"}, want: []string{"No summary", "Decision 1."}},
		"cut off":   {reply: model.Reply{Text: "Half", CutOff: true}, want: []string{"Half\n[The summary was cut off"}},
		"overflows": {reply: model.Reply{Text: "NOTES"}, want: []string{"NOTES"}},
		"no credit": {reply: model.Reply{Status: 402}, code: jobs.CodeQuota},
		"no room":   {reply: model.Reply{Status: 413}, code: jobs.CodeFailed},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTalk(t, jobs.APIOpenAIChat)
			c.endpoint.ContextWindow = 12_000
			c.script(writer(40_000, func(r model.Request) model.Reply {
				if name == "overflows" && len(r.Prompt) > 8000 {
					return model.Reply{Status: 413}
				}
				return test.reply
			}))
			answer, _, err := c.untilCompacted()
			if jobs.CodeOf(err) != test.code || (err == nil) != (answer.Compaction != nil) {
				t.Fatalf("got %+v and %v", answer, err)
			}
			if err == nil {
				c.has(answer.Compaction.Summary(), test.want...)
				equal(c, c.mustNext().Compaction, nil)
			}
		})
	}
}

func TestACutReplyCanBeGoneOnFrom(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		half := []model.Call{{Name: "read", Arguments: `{"path":"a"}`}, {Name: "read", Arguments: `{"pa`}}
		c.replies(
			model.Reply{Thinking: "hm", Calls: half, CutOff: true},
			model.Reply{Thinking: "hm", Text: "The answer is sk", CutOff: true},
			model.Reply{Thinking: "hm", CutOff: true},
		)
		first := c.mustNext().Message
		equal(c, fmt.Sprint(first.Cut, len(first.Calls), first.Calls[1].Arguments), `true 2{"pa`)
		second := c.mustNext().Message
		equal(c, []string{fmt.Sprint(second.Cut), second.Text, c.draft}, []string{"true", "The answer is sk", "The answer is sk"})
		c.say("Go on.")
		equal(c, c.mustNext().Message, &jobs.Message{Role: jobs.RoleAssistant, Cut: true, Opaque: c.turn.Messages[6].Opaque})
		equal(c, c.last().Messages[4].Thinking, "hm")
	})
}

func TestACutThatFilledTheContextMakesRoom(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		full := model.Reply{Text: "So", CutOff: true, Usage: jobs.Usage{Input: 8000, Output: 192}}
		c.replies(model.Reply{Calls: []model.Call{{Name: "read"}}}, full)
		first, _ := c.reply()
		c.answer(first.Calls[0], strings.Repeat("x", 24_000))
		c.mustNext()
		c.say("Go on.")
		c.mustNext()
		c.has(c.last().Messages[2].Text, "dropped")
	})
}

func TestRolesAlternateWhereTheyMust(t *testing.T) {
	for name, refusals := range map[string]int{"mistral-medium-latest": 0, "renamed": 1} {
		c := newTalk(t, jobs.APIOpenAIChat)
		c.turn.Model = name
		c.script(func(r model.Request) model.Reply {
			for i, m := range r.Messages[1:] {
				if before := r.Messages[i].Role; m.Role == jobs.RoleUser && before != jobs.RoleAssistant {
					return model.Reply{Status: 400, Text: fmt.Sprintf("Unexpected role 'user' after role '%s'", before)}
				}
			}
			return model.Reply{Calls: []model.Call{{Name: "read"}}}
		})
		for range 3 {
			c.mustNext()
			c.say("One.")
			c.say("Two.")
		}
		equal(c, len(c.server.Requests()), 3+refusals)
		equal(c, c.last().Messages[4].Text, "One.\n\nTwo.")
	}
}
