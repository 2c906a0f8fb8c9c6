package placement

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
)

// format rises when an older packetflow would misread the file, or lose part
// of it by saving.
const format = 1

type registryFile struct {
	Version   int     `json:"version"`
	Computers []entry `json:"computers"`
}

type entry struct {
	Computer
	// Roots maps a local project to its folder on the computer.
	Roots map[string]string `json:"roots,omitempty"`
}

func (r *Registry) load() (registryFile, error) {
	data, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return registryFile{}, nil
	}
	if err == nil {
		data, err = unicode.UTF8BOM.NewDecoder().Bytes(data)
	}
	if err != nil {
		return registryFile{}, fmt.Errorf("cannot read the list of computers: %w", err)
	}
	var file registryFile
	err = json.Unmarshal(data, &file)
	if file.Version > format {
		return registryFile{}, invalid("%s has format %d, and this packetflow reads up to %d: upgrade packetflow",
			r.path, file.Version, format)
	}
	for _, e := range file.Computers {
		if err == nil {
			err = e.validate()
		}
	}
	if err != nil {
		return registryFile{}, invalid("%s is damaged (%v): correct it, or delete it and add the computers again", r.path, err)
	}
	return file, nil
}

func (r *Registry) update(change func(*registryFile) error) error {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(r.path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the list of computers: %w", err)
	}
	defer lock.Close()
	file, err := r.load()
	if err != nil {
		return err
	}
	if err := change(&file); err != nil {
		return err
	}
	file.Version = format
	if err := r.save(file); err != nil {
		return fmt.Errorf("cannot save the list of computers: %w", err)
	}
	return nil
}

func (r *Registry) save(file registryFile) error {
	data, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(r.path), ".computers-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(append(data, '\n'))
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), r.path)
}
