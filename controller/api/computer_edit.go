package api

// EditComputer changes a registered computer. A field that is nil stays as it
// is, and one that points to a zero value is unset.
type EditComputer struct {
	Name      string  `json:"name"`
	Host      *string `json:"host,omitempty"`
	User      *string `json:"user,omitempty"`
	Port      *int    `json:"port,omitempty"`
	Identity  *string `json:"identity,omitempty"`
	SSHConfig *string `json:"ssh_config,omitempty"`
	// Root also forgets the root that is remembered for the caller's project.
	Root     *string `json:"root,omitempty"`
	StateDir *string `json:"state_dir,omitempty"`
	Slurm    *string `json:"slurm,omitempty"`
	// Fingerprint, if set, is the host key to pin in place of the present one.
	Fingerprint string `json:"fingerprint,omitempty"`
	// ForgetRoot forgets the root that is remembered for the caller's project.
	ForgetRoot bool `json:"forget_root,omitempty"`
}

// EditedComputer is a computer as an edit has left it.
type EditedComputer struct {
	Computer
	// Changed names the fields that now differ, as the computer's JSON does.
	Changed []string `json:"changed"`
	// Moved says that it no longer counts as the computer of its earlier runs.
	Moved bool `json:"moved"`
}
