package login

import "testing"

func TestTheSuggestedSSHHasAllThatWasGiven(t *testing.T) {
	for want, ep := range map[string]Endpoint{
		"ssh -G box": {Host: "box"},
		"ssh -G -F /etc/mine -i ~/'my keys/id' -p 2222 me@127.0.0.1": {
			Host: "127.0.0.1", User: "me", Port: 2222, Identity: "~/my keys/id", SSHConfig: "/etc/mine",
		},
	} {
		if got := ep.sshCommand("-G"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
