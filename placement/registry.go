package placement

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Registry is the user's computers. Every call reads the file afresh, and
// several processes may use it at once.
type Registry struct{ path string }

// NewRegistry returns the registry in packetflow's home folder.
func NewRegistry(home string) *Registry {
	return &Registry{path: filepath.Join(home, "computers.json")}
}

// List returns the registered computers by name. The local one is not among them.
func (r *Registry) List() ([]Computer, error) {
	file, err := r.load()
	computers := make([]Computer, len(file.Computers))
	for i, e := range file.Computers {
		computers[i] = e.Computer
	}
	slices.SortFunc(computers, func(a, b Computer) int { return strings.Compare(a.Name, b.Name) })
	return computers, err
}

// Resolve returns the computer of that name, which for "" and "local" is this
// machine. An unknown name fails with jobs.CodeInvalid.
func (r *Registry) Resolve(name string) (Computer, error) {
	if name == "" || name == LocalName {
		return Computer{Name: LocalName}, nil
	}
	file, err := r.load()
	if err != nil {
		return Computer{}, err
	}
	e := file.find(name)
	if e == nil {
		return Computer{}, file.unknown(name)
	}
	return e.Computer, nil
}

// Remove forgets a computer and its roots. It changes nothing on the computer.
func (r *Registry) Remove(name string) error {
	if name == LocalName {
		return invalid("%s is this machine, and cannot be removed", LocalName)
	}
	return r.update(func(file *registryFile) error {
		if file.find(name) == nil {
			return file.unknown(name)
		}
		file.Computers = slices.DeleteFunc(file.Computers, func(e entry) bool { return e.Name == name })
		return nil
	})
}

// RememberRoot records where a local project lies on a computer. Nothing is
// recorded for the local computer, where a project is its own root.
func (r *Registry) RememberRoot(computer, project, root string) error {
	if computer == LocalName {
		return nil
	}
	return r.update(func(file *registryFile) error {
		e := file.find(computer)
		if e == nil {
			return file.unknown(computer)
		}
		if e.Roots == nil {
			e.Roots = map[string]string{}
		}
		e.Roots[project] = root
		if root == e.Root {
			delete(e.Roots, project) // the project is back at the computer's own, and follows that if it is edited
		}
		return nil
	})
}

// RootFor returns what RememberRoot recorded, or "".
func (r *Registry) RootFor(computer, project string) (string, error) {
	if computer == LocalName {
		return "", nil
	}
	file, err := r.load()
	if e := file.find(computer); e != nil {
		return e.Roots[project], nil
	}
	return "", err
}

func (r *Registry) add(c Computer) error {
	return r.update(func(file *registryFile) error {
		if file.find(c.Name) != nil {
			return taken(c.Name)
		}
		file.Computers = append(file.Computers, entry{Computer: c})
		return nil
	})
}

func taken(name string) error {
	return invalid("there is already a computer named %s: choose another name, or first run `packetflow computers remove %[1]s`", name)
}

func (f *registryFile) find(name string) *entry {
	if i := slices.IndexFunc(f.Computers, func(e entry) bool { return e.Name == name }); i >= 0 {
		return &f.Computers[i]
	}
	return nil
}

func (f *registryFile) unknown(name string) error {
	names := []string{LocalName}
	for _, e := range f.Computers {
		names = append(names, e.Name)
	}
	distance := func(other string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
	}
	hint := "you have " + strings.Join(names, ", ")
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/2) {
		hint = fmt.Sprintf("did you mean %s?", nearest)
	}
	return invalid("there is no computer named %q (%s): add one with `packetflow computers add NAME HOST`", name, hint)
}

// ForgetRoot undoes RememberRoot.
func (r *Registry) ForgetRoot(computer, project string) error {
	return r.update(func(file *registryFile) error {
		if e := file.find(computer); e != nil {
			delete(e.Roots, project)
		}
		return nil
	})
}

// replace stores a computer in place of what it was, and keeps its remembered roots.
func (r *Registry) replace(was, now Computer) error {
	return r.update(func(file *registryFile) error {
		e := file.find(was.Name)
		switch {
		case e == nil:
			return file.unknown(was.Name)
		case e.Computer != was:
			return invalid("%s was changed by another command meanwhile: look at it, and try again", was.Name)
		}
		e.Computer = now
		return nil
	})
}
