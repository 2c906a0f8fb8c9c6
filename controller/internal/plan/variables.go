package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// takeEnv sets the run's variables: those of the run that it reuses, and above them
// the given ones. Each is NAME=value, or a NAME whose value the user's shell has.
func (d *draft) takeEnv(given []string) error {
	var own config.Env
	for _, pair := range given {
		name, value, typed := strings.Cut(pair, "=")
		if !typed {
			value = d.site.User.Env.Get(name)
		}
		switch err := spec.CheckVariable(name, value); {
		case err != nil:
			return jobs.Errorf(jobs.CodeInvalid, "--env: %v", err)
		case slices.Contains(own.Names(), name):
			return jobs.Errorf(jobs.CodeInvalid, "--env %s is given twice", name)
		case len(config.Env{name + "=" + value}.ProxyLogins()) > 0:
			return jobs.Errorf(jobs.CodeInvalid, "--env would store the proxy's login in %s: export it, and use --secret %[1]s", name)
		case typed:
		case !slices.Contains(d.site.User.Env.Names(), name):
			return jobs.Errorf(jobs.CodeInvalid, "--env %s: this shell has no such variable: export it, or write --env %[1]s=VALUE", name)
		case slices.Contains(d.site.Settings.JobEnv("", false, nil).Hide, name):
			return jobs.Errorf(jobs.CodeInvalid, "--env would store %s, which is a provider's key: use --secret %[1]s", name)
		}
		own = append(own, name+"="+value)
	}
	if earlier := d.claim.Reuse; earlier != nil {
		own = append(earlier.Manifest.Env.Without(own.Names()), own...)
	}
	slices.Sort(own)
	d.m.Env = own
	return nil
}

// takeSecrets notes the secrets that the user names, and those of the earlier run, if
// there is one. All values are those that the user's shell has now. It must come before the computer is asked anything.
func (d *draft) takeSecrets(named []string, earlier *store.Run, sendKey *bool) error {
	env, names := d.site.User.Env, slices.Clone(named)
	if _, err := SecretValues(d.site.User, named); err != nil {
		return err
	}
	var inherited []string
	if earlier != nil {
		inherited = slices.DeleteFunc(earlier.Manifest.SecretNames(), func(name string) bool { return slices.Contains(named, name) })
	}
	for _, name := range inherited {
		switch {
		case env.Get(name) == "" && d.claim.Earlier == nil && d.m.FollowUp == nil:
			d.site.User.Notice(fmt.Sprintf(
				"run %s had the secret %s, which is not set here, so this run goes without it", earlier.ID, name))
			continue
		case env.Get(name) == "":
			return jobs.Errorf(jobs.CodeInvalid,
				"run %s needs the secret %s, and this shell has no such variable: export it", earlier.ID, name)
		case !mayTakeUnasked(earlier, name, env, sendKey):
			return jobs.Errorf(jobs.CodeInvalid,
				"run %s needs the secret %s, which this machine has not sent for it: add --secret %[2]s", earlier.ID, name)
		}
		names = append(names, name)
	}
	values, err := SecretValues(d.site.User, names)
	if err != nil {
		return err
	}
	d.m.Secrets = nil
	d.m.SetSecrets(values)
	d.site.Secrets = d.m.SecretNames()
	return nil
}

// mayTakeUnasked reports whether an earlier run's secret may be read from the shell with no --secret. The manifest
// of a handed-off run comes back from the computer, which could name any variable in it as a secret. So there it
// takes a name that this laptop has sent before, or --send-key and the same value.
func mayTakeUnasked(run *store.Run, name string, env config.Env, sendKey *bool) bool {
	if run.Handover == nil || slices.Contains(run.Handover.Keys, name) {
		return true
	}
	return sendKey != nil && *sendKey && !slices.Contains(run.Manifest.OtherValues(env), name)
}

// neededToRun are variables that no job, and no git, could do without.
var neededToRun = []string{"PATH", "HOME", "SHELL", "USER"}

// SecretValues takes the named secrets from a user's shell, and refuses any that could not be kept secret.
func SecretValues(user site.User, names []string) (config.Env, error) {
	for _, name := range names {
		if before, _, typed := strings.Cut(name, "="); typed {
			return nil, jobs.Errorf(jobs.CodeInvalid,
				"--secret takes only a name, since others can read a command line: export %.80s, and write --secret %.80[1]s", before)
		}
		value := user.Env.Get(name)
		switch err := spec.CheckVariable(name, value); {
		case err != nil && value == "": // the word may be a secret's value, so it is not repeated
			return nil, jobs.Errorf(jobs.CodeInvalid, "--secret takes the name of a variable that this shell exports, with no $ before it")
		case err != nil:
			return nil, jobs.Errorf(jobs.CodeInvalid, "--secret: %v", err)
		case slices.Contains(neededToRun, name):
			return nil, jobs.Errorf(jobs.CodeInvalid, "%s cannot be a secret: use --env", name)
		case value == "":
			return nil, jobs.Errorf(jobs.CodeInvalid, "the secret %s is not set in this shell, or is empty: export it", name)
		case len(strings.TrimSpace(value)) < jobs.ShortestSecret:
			return nil, jobs.Errorf(jobs.CodeInvalid,
				"the secret %s is shorter than %d bytes, and could not be masked without garbling other text: use --env if it is no secret",
				name, jobs.ShortestSecret)
		case strings.ContainsRune(value, utf8.RuneError):
			return nil, jobs.Errorf(jobs.CodeInvalid, "the secret %s is not UTF-8 text: encode it, as with base64", name)
		}
	}
	return user.Env.Only(slices.Compact(slices.Sorted(slices.Values(names)))), nil
}

// checkNoSecretIsStored refuses a run whose manifest, which is stored, would hold one of its secrets.
func (d *draft) checkNoSecretIsStored() error {
	m := &d.m
	places := map[string]string{"--args": string(m.Args)}
	for name, value := range m.Inputs {
		places["the input "+name] = value
	}
	for _, name := range m.Env.Names() {
		places["--env "+name] = m.Env.Get(name)
	}
	if m.FollowUp != nil {
		places["the text"] = m.FollowUp.Text
	}
	for _, name := range m.SecretNames() {
		if slices.Contains(m.Env.Names(), name) {
			return jobs.Errorf(jobs.CodeInvalid, "%s is given by both --env and --secret, and --env would store it: keep one", name)
		}
		value := strings.TrimSpace(d.site.User.Env.Get(name))
		quoted, _ := json.Marshal(value) // a string always encodes
		for place, text := range places {
			if strings.Contains(text, value) || strings.Contains(text, string(quoted[1:len(quoted)-1])) {
				return jobs.Errorf(jobs.CodeInvalid,
					"%s holds the value of the secret %s, and would be stored: have the job read $%[2]s instead", place, name)
			}
		}
	}
	return nil
}
