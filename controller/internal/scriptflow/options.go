package scriptflow

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// request is the arguments of agent(). An option that is null is unset, but for
// from: a failed branch gives null, and the run's base must not stand in for its work.
type request struct {
	prompt                     string
	label, phase               string
	schema                     json.RawMessage
	model, effort              string
	isolation, agentType       string
	tools, skills, outputs     []string
	instructions, systemPrompt string
	maxTurns                   *int
	gpus                       int
	timeoutMs                  *float64
	env                        map[string]string
	subagents, detail          bool
	from, baseline             json.RawMessage
}

func (r *request) timeout() time.Duration {
	if r.timeoutMs == nil {
		return 0
	}
	return time.Duration(*r.timeoutMs * float64(time.Millisecond))
}

// The greatest values of the numeric options.
const (
	mostTurns     = 100_000
	mostTimeoutMs = 365 * 24 * 60 * 60 * 1000
)

var efforts = []string{"low", "medium", "high", "xhigh", "max"}

// option decodes one option, and says what it must be.
type option struct {
	decode func(json.RawMessage) error
	want   string
}

func into[T any](field *T, want string) option {
	return option{func(value json.RawMessage) error { return json.Unmarshal(value, field) }, want}
}

func (r *request) options() map[string]option {
	const text, list = "a string", "an array of strings"
	return map[string]option{
		"label": into(&r.label, text), "phase": into(&r.phase, text), "schema": into(&r.schema, "a JSON Schema"),
		"model": into(&r.model, text), "effort": into(&r.effort, text),
		"isolation": into(&r.isolation, `"worktree"`), "agentType": into(&r.agentType, text),
		"tools": into(&r.tools, list), "skills": into(&r.skills, list), "outputs": into(&r.outputs, list),
		"instructions": into(&r.instructions, text), "systemPrompt": into(&r.systemPrompt, text),
		"maxTurns": into(&r.maxTurns, "a whole number"), "timeoutMs": into(&r.timeoutMs, "a number"),
		"env": into(&r.env, "an object of strings"), "gpus": into(&r.gpus, "a whole number"),
		"subagents": into(&r.subagents, "true or false"), "detail": into(&r.detail, "true or false"),
		"from": into(&r.from, "a handle"), "check": into(&r.baseline, "a baseline"),
	}
}

// parse checks the form of a call. The policy comes later.
func (s *script) parse(call runner.Call) (r request, err error) {
	if json.Unmarshal(call.Subject, &r.prompt) != nil || strings.TrimSpace(r.prompt) == "" {
		return r, refusef(kindInvalid, "the prompt must be a string that is not empty, and is %s", shown(call.Subject))
	}
	if err := s.decode(call.Options, r.options(), s.source.ClaudeCompatible()); err != nil {
		return r, err
	}
	return r, r.check()
}

// decode fills in the options that a call gives. With forClaude, one that is not known is only a notice.
func (s *script) decode(encoded json.RawMessage, options map[string]option, forClaude bool) error {
	var given map[string]json.RawMessage
	if encoded != nil && json.Unmarshal(encoded, &given) != nil {
		return refusef(kindInvalid, "the options must be an object, and are %s", shown(encoded))
	}
	if forClaude {
		// An option that is taken out here is not offered as the fix for a slip either.
		maps.DeleteFunc(options, func(name string, _ option) bool { return meansSomethingElse(name, given[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		option, known := options[name]
		if !known {
			valid := slices.Sorted(maps.Keys(options))
			// Claude Code has options of its own, but a slip is still a slip.
			if !forClaude || spec.Nearest(name, valid) != "" {
				return refusef(kindInvalid, "unknown option %.80q: %s", name, config.Suggest(name, valid))
			}
			s.notice("the option %.80q of agent() is not known here, and has no effect", name)
			continue
		}
		isSet := string(given[name]) != "null" || name == "from"
		if isSet && option.decode(given[name]) != nil {
			return refusef(kindInvalid, "%s must be %s, and is %s", name, option.want, shown(given[name]))
		}
	}
	return nil
}

// meansSomethingElse reports whether a script for Claude Code uses an option's name in a sense of its own,
// as shown by a value that the option does not take. Claude Code lacks these options, as the first
// release did, so such a script may have passed anything under their names, and must go on working.
func meansSomethingElse(name string, value json.RawMessage) bool {
	switch name {
	case "detail":
		return string(value) != "true" && string(value) != "false"
	case "from":
		return len(value) == 0 || !strings.ContainsRune("{[n", rune(value[0])) // an object, an array or null
	case "env":
		return json.Unmarshal(value, new(map[string]string)) != nil
	case "gpus":
		return json.Unmarshal(value, new(int)) != nil
	case "outputs":
		return json.Unmarshal(value, new([]string)) != nil
	case "check":
		return idOf(value) == ""
	}
	return false
}

func (r *request) check() error {
	if err := r.checkEnv(); err != nil {
		return err
	}
	switch {
	case r.isolation != "" && r.isolation != "worktree":
		return refusef(kindInvalid, `isolation must be "worktree", and is %.80q`, r.isolation)
	case r.effort != "" && !slices.Contains(efforts, r.effort):
		return refusef(kindInvalid, "unknown effort %.80q: %s", r.effort, config.Suggest(r.effort, efforts))
	case r.maxTurns != nil && (*r.maxTurns < 1 || *r.maxTurns > mostTurns):
		return refusef(kindInvalid, "maxTurns must be from 1 to %d, and is %d", mostTurns, *r.maxTurns)
	case r.timeoutMs != nil && (*r.timeoutMs < 1 || *r.timeoutMs > mostTimeoutMs):
		return refusef(kindInvalid, "timeoutMs must be from 1 to %d (a year), and is %v", int64(mostTimeoutMs), *r.timeoutMs)
	case r.gpus < 0 || r.gpus > jobs.MaxGPUs:
		return refusef(kindInvalid, "gpus must be from 0 to %d, and is %d", jobs.MaxGPUs, r.gpus)
	case r.schema == nil:
		return nil
	case !bytes.HasPrefix(r.schema, []byte("{")):
		return refusef(kindInvalid, "schema must be a JSON Schema object, and is %s", shown(r.schema))
	}
	if err := activity.CheckSchema(r.schema); err != nil {
		return refusef(kindInvalid, "%s", jobs.Clip(err.Error(), 2<<10))
	}
	return nil
}

// shapesModel names an option of the call that only a model could heed.
func (r *request) shapesModel() string {
	switch {
	case r.agentType != "":
		return "agentType"
	case r.instructions != "":
		return "instructions"
	case r.systemPrompt != "":
		return "systemPrompt"
	case len(r.skills) > 0:
		return "skills"
	case len(r.tools) > 0:
		return "tools"
	case r.subagents:
		return "subagents"
	case r.baseline != nil:
		return "check"
	}
	return ""
}
