package deploy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/pkg/sftp"

	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/transport/internal/agentbin"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/wire"
)

// finish turns the upload $sent of $size bytes into $agent. Every install has
// its own $temp and ends in a rename, so two can run at once and neither
// writes to a program that is running.
const finish = `fail() { rm -f "$sent" "$temp"; say "$1" $(printf %s "$why" | tail -n 3); exit; }
set -f
[ $(wc -c <"$sent") -eq "$size" ] || fail cut
if [ "$sent" != "$temp" ]; then
	why=$( (gzip -dc <"$sent" >"$temp") 2>&1) || fail write
	rm -f "$sent"
fi
why=$(chmod 700 "$temp" 2>&1) && [ -x "$temp" ] || fail noexec
why=$("$temp" install --sha256 "$sum" --to "$agent" 2>&1 </dev/null) || fail install
`

func (p Plan) install(ctx context.Context, conn *remote.Conn, binary agentbin.Binary, at site) (*wire.Session, error) {
	data, err := binary.Bytes(at.gzip)
	if err != nil {
		return nil, err
	}
	temp := path.Join(at.bin, ".upload-"+rand.Text())
	sent := temp
	if at.gzip {
		sent += ".gz"
	}
	p.Notice(fmt.Sprintf("uploading the agent (%.1f MB)", float64(len(data))/1e6))
	if err := upload(ctx, conn, sent, data); err != nil {
		return nil, notInstalled(at, err)
	}
	vars := fmt.Sprintf("sent=%s; temp=%s; size=%d; sum=%s\n",
		shellquote.Literal(sent), shellquote.Literal(temp), len(data), binary.SHA256)
	session, err := conn.Greet(ctx, Vars(p.StateDir, binary.Build())+vars+finish+p.exec())
	switch {
	case errors.Is(err, remote.ErrEnded):
		return nil, fmt.Errorf("the agent was installed but does not start: %w", err)
	case err != nil:
		return nil, notInstalled(at, err)
	}
	return session, nil
}

// notInstalled explains the failure of an upload, or of the script that finishes it.
func notInstalled(at site, err error) error {
	said, ok := errors.AsType[*remote.Declined](err)
	if !ok {
		return fmt.Errorf("the upload of the agent was cut short: %w", err)
	}
	dir, why := remote.Clean(at.bin), remote.Clean(said.Rest)
	switch said.Word {
	case "write":
		return fmt.Errorf("cannot write the agent to %s (%s): make room there, or %s", dir, why, elsewhere)
	case "noexec":
		return fmt.Errorf("programs cannot run from %s, as on a file system mounted noexec: %s", dir, elsewhere)
	case "cut":
		return fmt.Errorf("the upload of the agent to %s was cut short: try again", dir)
	}
	return fmt.Errorf("the uploaded agent could not install itself in %s: %s", dir, why)
}

// upload falls back on the shell after any failure of SFTP, also because SFTP
// calls a full disk just "failure" where cat names it.
func upload(ctx context.Context, conn *remote.Conn, name string, data []byte) error {
	if client := conn.SFTP(ctx); client != nil && uploadSFTP(client, name, data) == nil {
		return nil
	}
	script, err := conn.Start("sent=" + shellquote.Literal(name) + `; say ready
if why=$( (cat >"$sent") 2>&1); then say stored; else rm -f "$sent"; say write "$why"; fi`)
	if err != nil {
		return err
	}
	defer script.Close()
	if _, _, err := script.Next(ctx); err != nil {
		return err
	}
	go func() { _ = script.Send(data) }() // the script says how it went
	word, rest, err := script.Next(ctx)
	if err == nil && word != "stored" {
		return &remote.Declined{Word: word, Rest: rest}
	}
	return err
}

func uploadSFTP(client *sftp.Client, name string, data []byte) error {
	file, err := client.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
