package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const (
	// tokenCore is the part of the token that the tests look for. A shell would expand the rest.
	tokenCore = "tok-9c1e77b04d52"
	token     = tokenCore + "$HOME"
	keyLine   = "MIIEvQIBADANBgkqhkiG9w0B"
	// showToken proves that a command has the token, by its length.
	showToken = `printf '%s/%s' "$TOKEN" "${#TOKEN}"`
	shown     = "[secret TOKEN]/21"
)

// obedientAgain makes its first calls once more when it is given a follow-up.
func obedientAgain(r model.Request) model.Reply {
	if len(r.Results) == 0 {
		r.Turn = 0
	}
	return obedient(r)
}

func (s scene) expectNoSecret() {
	s.t.Helper()
	for _, secret := range []string{tokenCore, keyLine} {
		s.expectNowhere(secret, "*", s.Box.Dir, filepath.Dir(s.Home))
	}
}

func TestVariablesAndSecrets(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedientAgain, Config: mayLeaveEffects})
	workflow(s.World, "later", shell(awaitGate)+then("use")+shell(showToken))
	s.play("refusals", badVariablesAreRefused)
	s.play("precedence", variablesHaveAnOrder)
	s.play("no file", aSecretIsInNoFile)
	s.play("going on", secretsGoOnWithARun)
	s.play("restart", aRestartedRunWaitsForItsSecret)
	s.play("hand-off", aSentSecretDiesWithTheDeputy)
	s.play("in a change", aSecretInAChangeIsToldOf)
}

func badVariablesAreRefused(s scene) {
	s = s.exporting("TOKEN="+token, "SHORT=abc")
	for flags, want := range map[string]string{
		"--secret UNSET":                  "not set in this shell",
		"--secret SHORT":                  "shorter than 8 bytes",
		"--secret TOKEN=" + token:         "takes only a name",
		"--secret " + token:               "takes the name of a variable",
		"--secret TOKEN --env TOKEN":      "both --env and --secret",
		"--secret TOKEN --env A=" + token: "would be stored",
		"--env UNSET":                     "no such variable",
		"--env A-B=1":                     "not a variable's name",
		"--env A=1 --env A=2":             "given twice",
		"--env " + world.KeyEnv:           "use --secret",
	} {
		refused := s.Run(onBox(append(strings.Fields(flags), "later")...)...)
		expect(s.t, refused, 2, want)
		if strings.Contains(refused.Stderr, tokenCore) {
			s.t.Errorf("the refusal repeats the secret: %v", refused)
		}
	}
}

func variablesHaveAnOrder(s scene) {
	s = s.exporting("FROM_SHELL=a,b $HOME")
	s.configure("[computers.gpu-box.env]\nA = 'config'\nB = 'config'\nC = 'config'")
	check := judgedBy("shell", "sh", `test "$B $C $D" = "run run 1"`, 0)
	workflow(s.World, "order", shell(`printf '%s|' "$A" "$B" "$C" "$FROM_SHELL"`)+"\nenv.C = '{{.inputs.word}}'"+
		strings.Replace(check, "pass_contract", "env.D = '{{.attempt}}'\npass_contract", 1))
	start := onBox("order", "word=it's `id`", "--env", "B=run", "--env", "C=run", "--env", "FROM_SHELL")
	first := world.JSON[api.Run](s.World, start...)
	expectResult(s.t, first, "\"config|run|it's `id`|a,b $HOME|\"")

	reuse := onBox("order", "word=it's `id`", "--reuse", first.ID)
	expectAllCached(s.t, world.JSON[api.Run](s.World, reuse...))
	if other := world.JSON[api.Run](s.World, append(reuse, "--env", "A=new")...); other.Stats.Agents.Cached > 0 {
		s.t.Errorf("a result was reused under other variables: %+v", other.Jobs)
	}
	saveScript(s.World, "vars", `return sh('printf "$B $C"', {env: {C: '$B'}})`)
	expectResult(s.t, world.JSON[api.Run](s.World, onBox("vars", "--env", "B=run", "--env", "C=run")...), `"run $B"`)
}

func aSecretIsInNoFile(s scene) {
	plain := s
	s = s.exporting("TOKEN="+token, "KEY=-----BEGIN KEY-----\n"+keyLine+"\n-----END KEY-----\n")
	workflow(s.World, "leaky", shell(`
printf '%.9s' "$TOKEN"; sleep 0.1; printf '%s\n' "${TOKEN#?????????}"
echo "$KEY" | sed 's/^/log: /' >&2`)+
		then("model")+`prompt = '''
call shell {"command": "echo \"$TOKEN\" > ~/effects/held; printf '%16375s' ''; yes \"$TOKEN\" | head -c 99000"}
call read_file {"path": "`+s.Box.Home+`/effects/held"}
call shell {"command": "rm ~/effects/held; env"}
'''
allow_write = true`+then("fails")+shell(showToken+" >&2; exit 3"))
	run := world.JSON[api.Run](s.World, onBox("leaky", "--secret", "TOKEN", "--secret", "KEY")...)
	s.expectStatus(run, api.Failed)
	mentionsAll(s.t, string(run.Error), shown)
	mentionsAll(s.t, s.OK("jobs", "logs", run.Jobs[0].ID).Stdout, "[secret TOKEN]\n", "log: [secret KEY]\n")
	mentionsAll(s.t, run.Jobs[1].Summary, "left out", "1\t[secret TOKEN]", "TOKEN=[secret TOKEN]")
	seen, _ := json.Marshal(run)
	for _, request := range s.Model.Requests() {
		seen = append(seen, request.Body...)
	}
	if strings.Contains(string(seen), tokenCore[:8]) || !slices.Equal(run.Secrets, []string{"KEY", "TOKEN"}) {
		s.t.Errorf("the model or the user saw a part of the secret, in %+v", run)
	}

	workflow(s.World, "plain", shell(showToken))
	expectResult(s.t, world.JSON[api.Run](s.World, onBox("plain")...), `"/0"`)
	expectResult(s.t, world.JSON[api.Run](s.World, "workflows", "run", "plain", "--secret", "TOKEN"), `"`+shown+`"`)
	expectResult(s.t, world.JSON[api.Run](plain.World, "workflows", "run", "plain"), `"/0"`)
	s.expectNoSecret()
}

func secretsGoOnWithARun(s scene) {
	plain := s
	s = s.exporting("TOKEN=" + token)
	ask := `call shell {"command": "echo ${#TOKEN} $TOKEN $MODE"}`
	workflow(s.World, "inner", "prompt = '"+ask+"'")
	saveScript(s.World, "outer", "const said = await workflow('inner'); await sh('test -e ~/gate'); return said")
	run := world.JSON[api.Run](s.World, onBox("outer", "--secret", "TOKEN", "--env", "MODE=fast")...)
	s.expectStatus(run, api.Paused)
	expect(s.t, plain.Run("workflows", "resume", run.ID), 2, "needs the secret TOKEN")
	s.openGate()

	rotated := s.exporting("TOKEN=another-value")
	run = rotated.run("resume", run.ID)
	if !run.Jobs[0].Cached {
		s.t.Errorf("another value of the secret repeated a job: %+v", run.Jobs)
	}
	mentionsAll(s.t, string(run.Result), "21 [secret TOKEN] fast")
	next := s.run("continue", run.ID, "--job", run.Jobs[0].ID, ask)
	mentionsAll(s.t, string(next.Result), "21 [secret TOKEN] fast")
	reused := world.JSON[api.Run](s.World, onBox("outer", "--reuse", run.ID)...)
	for _, later := range []api.Run{next, reused} {
		if later.Status != api.Completed || !slices.Equal(slices.Concat(later.Secrets, later.Env), []string{"TOKEN", "MODE=fast"}) {
			s.t.Errorf("the later run is %+v", later)
		}
	}
}

func aRestartedRunWaitsForItsSecret(s scene) {
	own, other := s.exporting("TOKEN="+token), s.exporting("TOKEN=another-value")
	start := onBox("later", "--secret", "TOKEN", "--detach")
	ids := []string{world.JSON[api.Run](own.World, start...).ID, world.JSON[api.Run](own.World, start...).ID}
	rig.Eventually(s.t, "the gate", func() bool { return gatekeepers(s.World) >= 2 })
	crashController(s.t, s.World)
	s.openGate()
	for _, id := range ids {
		other.Await(id, "the holdup", waitingOn(api.OnKey))
	}
	expect(s.t, s.Run("workflows", "show", ids[0]), 0, "without the secret TOKEN", "resume "+ids[0]+" --secret TOKEN")
	expectResult(s.t, other.run("resume", ids[0], "--secret", "TOKEN"), `"[secret TOKEN]/13"`)
	expectResult(s.t, own.run("attach", ids[1]), `"`+shown+`"`)
}

func aSentSecretDiesWithTheDeputy(s scene) {
	own := s.exporting("TOKEN=" + token)
	id := own.atTheGate("later", "--secret", "TOKEN")
	open := shutLaptop(s.t, s.World)
	s.killDeputy()
	s.openGate()
	if notice := s.expectNotices(id, "waiting"); notice.Get("run.waiting_on").Str != "key" {
		s.t.Errorf("the notice is %s", notice)
	}
	open()
	other := s.exporting("TOKEN=another-value")
	other.Await(id, "the holdup", waitingOn(api.OnKey))
	expect(s.t, other.Run("workflows", "hand-off", id, "--send-key"), 2, "lacks the value that it was given")
	expectResult(s.t, own.run("attach", id), `"`+shown+`"`)

	// A run under way brings its own, whatever the shell that hands it off has.
	if err := os.Remove(filepath.Join(s.Box.Home, "gate")); err != nil {
		s.t.Fatal(err)
	}
	id = world.JSON[api.Run](own.World, onBox("later", "--secret", "TOKEN", "--detach")...).ID
	other.OK("workflows", "hand-off", id)
	s.openGate()
	expectResult(s.t, s.run("attach", id), `"`+shown+`"`)
	s.expectNoSecret()
}

func anotherLaptopSendsNoSecretUnasked(first, second scene) {
	first, second = first.exporting("TOKEN="+token), second.exporting("TOKEN="+token)
	workflow(first.World, "tracked", shell(awaitGate)+then("use")+shell(showToken+"; test ! -s ~/gate"))
	id := first.atTheGate("tracked", "--secret", "TOKEN")
	first.OK("controller", "stop")
	first.killDeputy()
	first.Write(filepath.Join(first.Box.Home, "gate"), "fail")
	second.listed(id)
	second.Await(id, "the holdup", waitingOn(api.OnKey))
	second.OK("workflows", "hand-off", id, "--send-key")
	second.expectStatus(second.run("attach", id), api.Failed)
	first.openGate()
	expectResult(second.t, second.run("resume", id, "--secret", "TOKEN"), `"`+shown+`"`)
}

func aSecretInAChangeIsToldOf(s scene) {
	s = s.exporting("TOKEN=" + token)
	workflow(s.World, "writes", shell(`echo "$TOKEN" | tee "$PACKETFLOW_OUT/log" > token.txt`)+"\nallow_write = true")
	const holds = " holds the value of the secret TOKEN"
	expect(s.t, s.Run(onBox("writes", "--secret", "TOKEN")...), 0, "its change"+holds, "its output log"+holds)
	s.expectNowhere(tokenCore, "*", s.State)
}

func TestCodingAgentsKeepNoSecret(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	s := scene{World: world.New(t, world.Options{Config: "[computers.gpu-box]\nenv.PATH = \"$HOME/bin:$PATH\""}), t: t}
	server := model.Start(func(r model.Request) model.Reply {
		if r.Turn == 0 && strings.Contains(string(r.Body), "Take notes.") {
			return model.Reply{Calls: []model.Call{agents.Shell(r, `echo ok >"$PACKETFLOW_OUT/notes"`)}}
		}
		if r.Turn == 0 {
			return model.Reply{Calls: []model.Call{agents.Call(r, "shell", map[string]string{"command": showToken})}}
		}
		return model.Reply{Text: r.Results[0].Text}
	}).RequireKey(agents.Key)
	t.Cleanup(server.Close)
	agents.Install(t, s.Box.Home, server, agents.Codex, agents.Claude)
	s.Env = append(s.Env, "TOKEN="+token)
	workflow(s.World, "ask", `prompt = "Show it."`)
	for _, agent := range []string{"claude", "codex"} {
		run := world.JSON[api.Run](s.World, onBox("ask", "--model", agent, "--secret", "TOKEN")...)
		mentionsAll(t, string(run.Result), shown)
	}
	s.expectNowhere(tokenCore, "*", s.Box.Dir, s.Home)

	// With no secret it has its own tools, and those reach its outputs.
	workflow(s.World, "notes", `prompt = "Take notes."`)
	s.expectOutputs(world.JSON[api.Run](s.World, onBox("notes", "--model", "claude")...).Jobs[0], "[{notes 3}]")
}
