package remotefs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pkg/sftp"

	"github.com/packetflow/packetflow/jobs"
)

func checkReadable(info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return errIrregular
	case info.Size() > MaxFile || info.Size() < 0:
		return errTooLarge
	}
	return nil
}

// Local reads a path on this machine.
func Local(path string) (Node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Node{}, err
	}
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		return Node{Dir: true, Entries: entries}, err
	}
	if err := checkReadable(info); err != nil {
		return Node{}, err
	}
	data, err := os.ReadFile(path)
	return Node{Data: data}, err
}

// Agent reads a path through the agent.
func Agent(ctx context.Context, agent jobs.Inspector, path string) (Node, error) {
	file, err := agent.Read(ctx, path)
	switch {
	case jobs.CodeOf(err) == jobs.CodeNotFound:
		return Node{}, fs.ErrNotExist
	case len(file.Data) > MaxFile:
		return Node{}, errTooLarge
	}
	node := Node{Dir: file.Dir, Data: file.Data}
	for _, name := range file.Names {
		name, dir := strings.CutSuffix(name, "/")
		node.Entries = append(node.Entries, fs.FileInfoToDirEntry(info{name: name, dir: dir}))
	}
	return node, err
}

// SFTP reads a path in one round trip if it is missing, and two if it is a file.
func SFTP(ctx context.Context, client *sftp.Client, path string) (Node, error) {
	var node Node
	done := make(chan error, 1)
	go func() {
		var err error
		node, err = readSFTP(ctx, client, path)
		done <- err
	}()
	select {
	case err := <-done:
		return node, err
	case <-ctx.Done():
		return Node{}, context.Cause(ctx)
	}
}

func readSFTP(ctx context.Context, client *sftp.Client, path string) (Node, error) {
	var info fs.FileInfo
	stat := make(chan error, 1)
	go func() {
		var err error
		info, err = client.Stat(path)
		stat <- err
	}()
	file, openErr := client.Open(path)
	if openErr == nil {
		defer func() { go file.Close() }()
	}
	if err := <-stat; err != nil {
		return Node{}, err
	}
	if info.IsDir() {
		infos, err := client.ReadDirContext(ctx, path)
		node := Node{Dir: true}
		for _, info := range infos {
			node.Entries = append(node.Entries, fs.FileInfoToDirEntry(info))
		}
		return node, err
	}
	if err := errors.Join(checkReadable(info), openErr); err != nil {
		return Node{}, err
	}
	// Asking for exactly the size saves the round trip that would find the end.
	data := make([]byte, info.Size())
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return Node{Data: data[:n]}, err
}

// Broken reports whether an error of SFTP is about the session and not the file.
func Broken(err error) bool {
	_, answered := errors.AsType[*sftp.StatusError](err)
	for _, known := range []error{nil, fs.ErrNotExist, fs.ErrPermission, errTooLarge, errIrregular} {
		answered = answered || errors.Is(err, known)
	}
	return !answered
}
