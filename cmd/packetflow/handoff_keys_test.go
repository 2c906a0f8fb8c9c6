package main

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestNoKeyTravelsUnasked(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedient, Config: mayLeaveEffects})
	workflow(s.World, "ask", `prompt = 'call shell {"command": "env"}'`)
	workflow(s.World, "later", shell("echo once >> ~/effects/log; "+awaitGate)+then("ask")+`prompt = "Hello."`)
	saveScript(s.World, "picks", "return sh('Hello.', {model: ['scrip', 'ted/model'].join('')})")
	s.play("refusals", aRunThatCouldNotCallItsModelIsRefused)
	s.play("what a script needs", aScriptsKeysAreForeseen)
	s.play("a sent key", aSentKeyIsOnlyInMemory)
	s.play("a sent key dies", aSentKeyDiesWithTheDeputy)
	s.play("a key that was not foreseen", aScriptWaitsForAKeyThatWasNotForeseen)
	s.play("another address", aKeyGoesOnlyToItsOwnAddress)
	s.play("loopback", loopbackIsRefusedOnAnotherMachine)
	s.play("the computer's own", theComputersOwnKeyIsUsed)
}

func aRunThatCouldNotCallItsModelIsRefused(s scene) {
	start := onBox("later", "--sync", "--hand-off")
	expect(s.t, s.Run(start...), 2, world.KeyEnv, "--send-key", "your profile on gpu-box", "--model", "--hand-off=false")
	start = append(start, "--send-key")

	// Nothing listens at this end of a connection, and no other test's server can take its port.
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.Model.Origin, "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	s.configure(fmt.Sprintf("[providers.gone]\napi = \"openai-chat\"\nbase_url = %q\n", "http://"+conn.LocalAddr().String()))
	expect(s.t, s.Run(append(start, "--model", "gone/model")...), 2, "as called from gpu-box")
	s.withoutKey()
	expect(s.t, s.Run(start...), 2, world.KeyEnv)
	s.Env = append(s.Env, world.KeyEnv+"=sk-mistyped-0123456789")
	refused := s.Run(start...)
	expect(s.t, refused, 2, "as called from gpu-box")
	if strings.Contains(refused.Stderr, "mistyped") {
		s.t.Errorf("the refusal repeats the key: %v", refused)
	}

	s.expectEffects("")
	runs := world.JSON[[]api.RunSummary](s.World, "workflows", "runs", "--computer", world.Computer)
	left := world.JSON[[]jobs.Leftover](s.World, "workflows", "prune", "--computer", world.Computer)
	if len(runs) > 0 || len(left) > 0 {
		s.t.Errorf("the refusals left the runs %+v, and %+v", runs, left)
	}
}

func aScriptsKeysAreForeseen(s scene) {
	saveScript(s.World, "inner", "await agent('Hello.')")
	for _, body := range []string{"await agent('Hello.')", "await workflow('inner')", "await workflow('ask')", "await workflow('review')"} {
		saveScript(s.World, "mixed", "await sh('true'); "+body)
		expect(s.t, s.Run(onBox("mixed", "--hand-off", "--detach")...), 2, "--send-key")
	}
	saveScript(s.World, "mixed", "return sh('printf review', {label: 'review'})")
	expectResult(s.t, s.handOff("mixed"), `"review"`)
}

func aSentKeyIsOnlyInMemory(s scene) {
	const unneeded = "sk-unneeded-8d31f07a"
	s.Env = append(s.Env, "OPENAI_API_KEY="+unneeded)
	run := s.handOff("ask", "--send-key")
	if result := string(run.Result); !strings.Contains(result, "HOME=") || strings.Contains(result, world.KeyEnv) {
		s.t.Errorf("the job's environment is %s", result)
	}
	id := s.atTheGate("later", "--send-key")
	for _, key := range []string{world.Key, unneeded} {
		s.expectNowhere(key, "*", s.Box.Dir, s.Home)
	}
	// The next run does not get it.
	expect(s.t, s.Run(onBox("ask", "--hand-off")...), 2, "--send-key")
	s.openGate()
	s.expectStatus(s.run("attach", id), api.Completed)
}

func aSentKeyDiesWithTheDeputy(s scene) {
	id := s.atTheGate("later", "--send-key")
	open := shutLaptop(s.t, s.World)
	s.killDeputy()
	s.openGate()
	if notice := s.expectNotices(id, "waiting"); notice.Get("run.waiting_on").Str != "key" {
		s.t.Errorf("the notice is %s", notice)
	}
	open()

	keyless := s
	keyless.World = s.For(s.t)
	keyless.withoutKey()
	keyless.Await(id, "the holdup", waitingOn(api.OnKey))
	expect(s.t, keyless.Run("workflows", "hand-off", id), 2, "export it")
	// The laptop that sent it sends it again, from any command that has it.
	s.expectStatus(s.run("attach", id), api.Completed)
	s.expectEffects("once\n")
}

func aScriptWaitsForAKeyThatWasNotForeseen(s scene) {
	id := s.handOff("picks", "--detach").ID
	run := s.Await(id, "the run to need the key", func(run api.Run) bool { return run.WaitingOn == api.OnKey || run.Status != api.Running })
	if want := "packetflow workflows hand-off " + id + " --send-key"; !strings.Contains(run.WaitingDetail, want) {
		s.t.Fatalf("the run is %+v", run)
	}
	expect(s.t, s.Run("workflows", "hand-off", id), 2, "cannot finish it", "--send-key")
	s.OK("workflows", "hand-off", id, "--send-key")
	expectResult(s.t, s.run("attach", id), `"You said: Hello."`)
}

func aKeyGoesOnlyToItsOwnAddress(s scene) {
	service := model.Start(obedient)
	defer service.Close()
	defer s.setProfile("OPENAI_API_KEY=sk-for-another-address OPENAI_BASE_URL=" + s.Model.URL)()
	s.Env = append(s.Env, "OPENAI_API_KEY=sk-for-this-address", "OPENAI_BASE_URL="+service.URL)
	expect(s.t, s.Run(onBox("ask", "--hand-off", "--model", "openai/model")...), 2, "no such key for that service")
	s.expectStatus(s.handOff("ask", "--send-key", "--model", "openai/model"), api.Completed)
	if keys := strings.Join(keysSeen(service), " "); !strings.Contains(keys, "sk-for-this") || strings.Contains(keys, "another") {
		s.t.Errorf("the service got the keys %s", keys)
	}
}

func loopbackIsRefusedOnAnotherMachine(s scene) {
	// Under a host name of its own, the laptop is another machine than gpu-box.
	renamed := filepath.Join(s.t.TempDir(), "packetflow")
	const wrapper = `exec %s --user --map-current-user --keep-caps --uts sh -c 'hostname laptop && exec "$0" "$@"' %s "$@"`
	writeShellScript(s.t, renamed, fmt.Sprintf(wrapper, rig.Need(s.t, "unshare"), s.Binary))
	s.OK("controller", "stop")
	s.World = s.For(s.t)
	s.Binary = renamed
	if probe := s.Run("version"); probe.Code != 0 {
		rig.Missing(s.t, "cannot change the host name: "+probe.Stderr)
	}
	defer s.Run("controller", "stop")
	expect(s.t, s.Run(onBox("ask", "--hand-off", "--send-key")...), 2, "on your machine", `from = "computer"`)
	workflow(s.World, "quick", shell("true"))
	refused := s.Run(onBox("quick", "--hand-off")...)
	expect(s.t, refused, 2, "notify.url")
	if strings.Contains(refused.Stderr, topic) {
		s.t.Errorf("the refusal repeats the URL: %v", refused)
	}

	// A script may name such a model where no check could see it.
	s.Write(filepath.Join(s.State, "config.toml"), s.config)
	expect(s.t, s.Run(onBox("picks", "--hand-off")...), 1, "on your machine")
}

func theComputersOwnKeyIsUsed(s scene) {
	defer s.setProfile(world.KeyEnv + "=" + world.Key)()
	s.withoutKey()
	if run := s.handOff("ask"); run.Status != api.Completed || strings.Contains(string(run.Result), world.Key) {
		s.t.Errorf("the run is %s with %s", run.Status, run.Result)
	}
	// It is there again after a restart.
	id := s.atTheGate("later")
	s.killDeputy()
	s.openGate()
	s.expectNotices(id, "completed")
}
