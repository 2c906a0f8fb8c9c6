package manifest

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
)

// Secret names a variable whose value the run's jobs get, and that is never stored.
type Secret struct {
	Name string `json:"name"`
	// Check is 16 bits of a salted hash. That is enough to tell the value from the
	// one that another shell has under the same name, and too little to find it by.
	Check string `json:"check"`
}

func (m *Manifest) secret(name, value string) Secret {
	return Secret{Name: name, Check: fmt.Sprintf("%.2x", sha256.Sum256([]byte(m.Run+"\x00"+name+"\x00"+value)))}
}

// SetSecrets notes that the run has these values, in place of any of the same names.
func (m *Manifest) SetSecrets(values config.Env) {
	names := values.Names()
	m.Secrets = slices.DeleteFunc(slices.Clone(m.Secrets), func(s Secret) bool { return slices.Contains(names, s.Name) })
	for _, name := range names {
		m.Secrets = append(m.Secrets, m.secret(name, values.Get(name)))
	}
}

// SecretNames are sorted.
func (m *Manifest) SecretNames() (names []string) {
	for _, secret := range m.Secrets {
		names = append(names, secret.Name)
	}
	slices.Sort(names)
	return names
}

// OtherValues names the run's secrets for which env does not have the value that the run was given.
func (m *Manifest) OtherValues(env config.Env) (names []string) {
	for _, secret := range m.Secrets {
		if m.secret(secret.Name, env.Get(secret.Name)) != secret {
			names = append(names, secret.Name)
		}
	}
	return names
}
