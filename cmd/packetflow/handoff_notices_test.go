package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestNoticesComeFromWhicheverMachineDrives(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedient, Config: mayLeaveEffects})
	workflow(s.World, "passes", shell("echo private-result")+judgedBy("shell", "sh", "true", 0))
	workflow(s.World, "fails", shell("echo private-result; false"))
	saveScript(s.World, "pauses", "throw new Error('private-result')")
	s.play("each event", eachEventHasItsNotice)
	s.play("a cap on cost", aHandedOffRunKeepsItsCap)
	s.play("text and command", aNoticeIsALineOrACommandsInput)
	s.play("a receiver that is down", aReceiverThatIsDownIsTriedAgain)
	s.play("the URL is a secret", theURLIsASecret)
}

func eachEventHasItsNotice(s scene) {
	for _, place := range [][]string{{"workflows", "run"}, onBox(), onBox("--hand-off", "--send-key")} {
		for name, event := range map[string]string{"passes": "completed", "fails": "failed", "pauses": "paused"} {
			run := world.JSON[api.Run](s.World, append(place[:len(place):len(place)], name)...)
			notice := s.expectNotices(run.ID, event)
			got := notice.Get("run.[id,workflow,computer,status,driven_by,waiting_on]").Raw
			want := fmt.Sprintf("[%q,%q,%q,%q,%q,null]", run.ID, name, run.Computer, event, run.DrivenBy)
			if got != want || strings.Contains(notice.Raw, "private") || !strings.Contains(notice.Get("text").Str, event) {
				s.t.Errorf("the notice is %s, want %s", notice, want)
			}
			if run.Status == api.Paused {
				s.OK("workflows", "stop", run.ID)
				s.expectNotices(run.ID, event, "cancelled")
			}
		}
	}
}

func aNoticeIsALineOrACommandsInput(s scene) {
	s.configure("format = \"text\"\n" + `command = ["sh", "-c", "{ cat; echo; env; } > notice.new && mv notice.new notice"]`)
	told := filepath.Join(s.Home, "notice")
	for _, args := range [][]string{{"workflows", "run", "passes"}, onBox("passes", "--hand-off")} {
		run := world.JSON[api.Run](s.World, args...)
		rig.Eventually(s.t, "both notices", func() bool { return onDisk(told) && len(s.phone.about(run.ID)) > 0 })
		line := fmt.Sprintf("passes on %s completed, and passed its checks (%s)", run.Computer, run.ID)
		input := readFile(s.t, told)
		if got := s.phone.about(run.ID); len(got) != 1 || got[0] != line || gjson.Get(input, "text").Str != line {
			s.t.Errorf("the URL got %q, and the command %s", got, input)
		}
		if strings.Contains(input, world.Key) || onDisk(filepath.Join(s.Box.Home, "notice")) {
			s.t.Errorf("the command saw a key, or ran on the computer: %s", input)
		}
		_ = os.Remove(told)
	}
}

func aReceiverThatIsDownIsTriedAgain(s scene) {
	s.phone.down.Store(true)
	handed, local := s.handOff("passes"), world.JSON[api.Run](s.World, "workflows", "run", "passes")
	s.expectStatus(handed, api.Completed)
	s.expectStatus(local, api.Completed)
	rig.Eventually(s.t, "the first tries", func() bool { return s.phone.missed.Load() >= 2 })
	crashController(s.t, s.World)
	s.killDeputy()
	s.phone.down.Store(false)
	s.expectNotices(handed.ID, "completed")
	s.OK("workflows", "runs")
	s.expectNotices(local.ID, "completed")
}

func theURLIsASecret(s scene) {
	id := s.handOff("passes").ID
	say := func(args ...string) world.Result {
		result := s.Run(args...)
		if strings.Contains(result.Stdout+result.Stderr, topic) {
			s.t.Errorf("%q shows the URL: %v", args, result)
		}
		return result
	}
	say("workflows", "show", id, "--json")
	say("doctor", "--computer", world.Computer, "--json")
	s.expectNowhere(topic, "*.log", s.Box.Dir, s.Home)
	states, _ := filepath.Glob(filepath.Join(s.Box.Home, ".packetflow/agent/deputy/*/state.db"))
	if info, err := os.Stat(states[0]); err != nil || info.Mode().Perm() != 0o600 {
		s.t.Errorf("the file that holds it is not private: %v, %v", info, err)
	}
	for _, mistake := range []string{`"ntfy.example/%s"`, `"https://ntfy.example/%s`, `%s`, `["%s"]`, `"https://ntfy.example/%s\x"`} {
		s.Write(filepath.Join(s.State, "config.toml"), "[notify]\nurl = "+fmt.Sprintf(mistake, topic)+"\n")
		expect(s.t, say("workflows", "run", "passes"), 2, "url")
	}
}
